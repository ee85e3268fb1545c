package sql

// Query is a body with the clauses that apply to the whole of it. It is also a
// Statement.
type Query struct {
	At
	With          []CTE
	Recursive     bool // WITH RECURSIVE
	Body          QueryBody
	OrderBy       []OrderItem
	Limit, Offset Expr     // Either may be nil.
	Options       []Option // A trailing OPTION(k = v); only on a statement's outermost query.
}

// QueryBody is a *Select, *Values or *SetOp, or a *Query that was in parentheses
// and has clauses of its own.
type QueryBody interface {
	Pos() int
	queryBody()
}

// CTE is one query named by WITH.
type CTE struct {
	Name         Ident
	Columns      []Ident
	Materialized bool // AS MATERIALIZED
	Inlined      bool // AS NOT MATERIALIZED
	Query        *Query
}

// OrderItem is one sort key. ORDER BY ALL is a lone item whose Expr is a *Star.
type OrderItem struct {
	Expr  Expr
	Desc  bool
	Nulls NullOrder
}

// NullOrder says where a sort key puts NULL.
type NullOrder uint8

// The orders of NULL.
const (
	NullsDefault NullOrder = iota
	NullsFirst
	NullsLast
)

// Select is one SELECT. A bare FROM t has a single *Star item.
type Select struct {
	At
	Hints      []Hint
	Distinct   bool // Also set by DISTINCT ON.
	DistinctOn []Expr
	Items      []SelectItem
	From       []TableRef // The items between commas; empty without FROM.
	Where      Expr
	GroupBy    []Grouping
	GroupByAll bool
	Having     Expr
	Windows    []NamedWindow
	Qualify    Expr
}

// SelectItem is one output, or a *Star.
type SelectItem struct {
	Expr  Expr
	Alias Ident
	Text  string // The source of Expr.
}

// GroupingKind is the kind of a Grouping.
type GroupingKind uint8

// The kinds of Grouping.
const (
	GroupKeys   GroupingKind = iota // Exprs: one for a, two for (a, b), none for ().
	GroupRollup                     // Items, each of kind GroupKeys.
	GroupCube                       // Items, each of kind GroupKeys.
	GroupSets                       // Items of any kind.
)

// Grouping is one element of GROUP BY.
type Grouping struct {
	At
	Kind  GroupingKind
	Exprs []Expr
	Items []Grouping
}

// NamedWindow is one entry of a WINDOW clause.
type NamedWindow struct {
	Name   Ident
	Window *Window
}

// Values is VALUES (...), (...). Its rows are equally long, and not empty.
type Values struct {
	At
	Rows [][]Expr
}

// SetOp applies Op to two or more inputs from left to right. Op is "UNION",
// "INTERSECT" or "EXCEPT" (also written MINUS).
type SetOp struct {
	At
	Op     string
	All    bool
	Inputs []QueryBody
}

// Hint is one name(...) in a /*+ */ comment. An option with no = has only a Name.
type Hint struct {
	Name    string
	Options []Option
}

// Option is a setting and the text of its value, less any quotes.
type Option struct {
	At
	Name, Value string
}

// TableRef is a *Table, *TableFunc, *Derived, *Sampled, *Pivot or *Join.
type TableRef interface {
	Pos() int
	tableRef()
}

// Alias is AS Name(Columns). Its zero value is no alias.
type Alias struct {
	Name    Ident
	Columns []Ident
}

// Table names a table, view or CTE or, with File set, a path: FROM 'x.csv'.
// A path is the one part of Name.
type Table struct {
	At
	Name  []Ident
	File  bool
	Alias Alias
	Hints []Hint
}

// TableFunc is a call in FROM, UNNEST included.
type TableFunc struct {
	At
	Name       string // As written.
	Args       []Expr
	Named      []NamedArg // name = value, name := value, name => value
	Ordinality bool       // WITH ORDINALITY
	Lateral    bool       // The word LATERAL was written.
	Alias      Alias
}

// Derived is a query in FROM. (a JOIN b) AS x is (SELECT * FROM a JOIN b) AS x.
type Derived struct {
	At
	Query   *Query
	Lateral bool // The word LATERAL was written.
	Alias   Alias
}

// Sampled is a random part of the product of Tables: Size rows, or each row with a chance of Size percent.
type Sampled struct {
	At
	Tables  []TableRef
	Size    string // A number.
	Percent bool
}

// JoinKind is the kind of a Join.
type JoinKind uint8

// The kinds of Join.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	RightJoin
	FullJoin
	CrossJoin
	SemiJoin
	AntiJoin
)

// Join joins two tables. An AsOf join has its inequality in Match (Pinot's
// MATCH_CONDITION) or else, as DuckDB writes it, in On or last in Using.
type Join struct {
	At
	Kind        JoinKind
	Left, Right TableRef
	Natural     bool
	AsOf        bool
	Match       Expr
	On          Expr
	Using       []Ident
}

func (*Query) queryBody()  {}
func (*Select) queryBody() {}
func (*Values) queryBody() {}
func (*SetOp) queryBody()  {}

func (*Table) tableRef()     {}
func (*TableFunc) tableRef() {}
func (*Derived) tableRef()   {}
func (*Sampled) tableRef()   {}
func (*Join) tableRef()      {}
