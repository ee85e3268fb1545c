package sql

// Statement is a *Query or a pointer to one of the node types in this file.
type Statement interface {
	Pos() int
	statement()
}

// Set is SET Name = Value. Name may hold dots. Value is the text of a string,
// less its quotes, or else the source of what was written: 100, true, 128MB.
type Set struct {
	At
	Name, Value string
}

// Reset is RESET Name, or SET Name TO DEFAULT.
type Reset struct {
	At
	Name string
}

// Explain is EXPLAIN [ANALYZE | PLAN FOR] Statement.
type Explain struct {
	At
	Analyze   bool
	Statement Statement
}

// CreateView is CREATE VIEW Name [(Columns)] AS Query.
type CreateView struct {
	At
	Name                         []Ident
	OrReplace, Temp, IfNotExists bool
	Columns                      []Ident
	Query                        *Query
	Text                         string // The source of Query.
}

// CreateTable is CREATE TABLE with Columns, or AS Query. With a Query, any
// Columns only rename its outputs and have no Type.
type CreateTable struct {
	At
	Name                         []Ident
	OrReplace, Temp, IfNotExists bool
	Columns                      []ColumnDef
	Options                      []Option // WITH (name = value, ...)
	Query                        *Query
}

// ColumnDef declares one column of a table.
type ColumnDef struct {
	Name    Ident
	Type    *TypeName
	NotNull bool

	Default     Expr   // May be nil.
	DefaultText string // Its source.
}

// Insert is INSERT INTO Table [(Columns)] Query.
type Insert struct {
	At
	Table   []Ident
	Columns []Ident
	Query   *Query
}

// Drop is DROP TABLE or DROP VIEW.
type Drop struct {
	At
	Name           []Ident
	View, IfExists bool
}

// Describe is DESCRIBE Query. DESCRIBE t is DESCRIBE SELECT * FROM t.
type Describe struct {
	At
	Query *Query
}

// ShowTables is SHOW TABLES.
type ShowTables struct{ At }

// ShowStats is SHOW STATS FOR Table.
type ShowStats struct {
	At
	Table []Ident
}

func (*Query) statement()       {}
func (*Set) statement()         {}
func (*Reset) statement()       {}
func (*Explain) statement()     {}
func (*CreateView) statement()  {}
func (*CreateTable) statement() {}
func (*Insert) statement()      {}
func (*Drop) statement()        {}
func (*Describe) statement()    {}
func (*ShowTables) statement()  {}
func (*ShowStats) statement()   {}
