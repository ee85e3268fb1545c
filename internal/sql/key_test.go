package sql

import "testing"

func TestKey(t *testing.T) {
	key := func(text string) string {
		e, err := ParseExpr(text)
		if err != nil {
			t.Fatal(err)
		}
		return Key(e)
	}
	const base = "a IN (SELECT max(b) FROM t WHERE c = 'x')"
	if key(base) != key(`  A in (select MAX( "b" ) from T where (c='x'))`) {
		t.Error("spelling changes the key")
	}
	if key("(FROM 'a.csv')") == key("(FROM 'A.csv')") {
		t.Error("paths match in any case")
	}
	for _, other := range []string{
		"a NOT IN (SELECT max(b) FROM t WHERE c = 'x')",
		"a IN (SELECT max(b) FROM t WHERE c = 'X')",
		"a IN (SELECT max(b) FROM t HAVING c = 'x')",
		"a IN (SELECT max(b) FROM t WHERE c = x)",
	} {
		if key(base) == key(other) {
			t.Errorf("%s has the key of %s", other, base)
		}
	}
}
