package httpapi_test

import "testing"

func TestExplainingAChangeNeedsItsTable(t *testing.T) {
	s := serve(t, users("ann", "ann.tables=open", "ann.permissions=read")...)
	s.Must("CREATE TABLE open AS SELECT 1 a; CREATE TABLE secret AS SELECT 2 hidden")
	for _, statement := range []string{
		"EXPLAIN DELETE FROM secret WHERE hidden = 2", "EXPLAIN UPDATE secret SET hidden = 1", "EXPLAIN DELETE FROM absent",
		"EXPLAIN UPDATE open SET a = hidden FROM secret",
	} {
		s.want(s.as("ann").sql(statement), "403 error 180", "may not use table")
	}
	s.want(s.as("ann").sql("EXPLAIN ANALYZE DELETE FROM open"), "403 error 180", "lacks the")
}
