package sql

import "github.com/spillway-db/spillway/internal/types"

// Ident is a name as it was written, less its quotes. An absent name has an
// empty Name; the parser refuses "".
type Ident struct {
	Name   string
	Quoted bool
	Pos    int
}

// At is the byte offset of a node: that of its operator if it has one, and of
// its first token otherwise. Nodes embed it.
type At int

// Pos returns the byte offset.
func (a At) Pos() int { return int(a) }

// Expr is an expression: a pointer to one of the node types in this file.
type Expr interface {
	Pos() int
	expr()
}

// LiteralKind says how to read a Literal's Value.
type LiteralKind uint8

// The kinds of literal.
const (
	NullLit    LiteralKind = iota
	BoolLit                // "true" or "false".
	IntLit                 // Decimal digits, of any length.
	DecimalLit             // Digits with a point: "1.50", ".5", "5.".
	FloatLit               // A number with an exponent: "1e6".
	StringLit              // The text, with escapes resolved.
	BytesLit               // The bytes that X'..' spells.
)

// Literal is a constant. A minus sign directly before a number is part of its
// Value, so that the least integer of each width can be written.
type Literal struct {
	At
	Kind  LiteralKind
	Value string
}

// Param is a placeholder. Index counts from 1; each ? takes the next one. $name
// has a Name, and the Index of that name's first use.
type Param struct {
	At
	Index int
	Name  string

	// ParseWith sets these from the Argument.
	Value  *types.Value
	Wanted *types.Type
}

// ColumnRef is a dotted name: c, t.c, t.c.field.
type ColumnRef struct {
	At
	Parts []Ident
}

// Star is * or t.*. It occurs as a select item, or as a call's argument in
// count(t.*); count(*) is a Call with Star set.
type Star struct {
	At
	Qualifier []Ident
	Exclude   [][]Ident    // Each a column name, perhaps qualified.
	Replace   []SelectItem // Each has an Alias.
}

// Unary is a prefix operator: "-", "+", "~" or "NOT".
type Unary struct {
	At
	Op string
	X  Expr
}

// Binary is an infix operator, in one spelling each:
//
//	=  <>  <  <=  >  >=  "IS DISTINCT FROM"  "IS NOT DISTINCT FROM"
//	+  -  *  /  //  %  ^ (power, also written **)  ||  &  |  <<  >>  ->  ->>
type Binary struct {
	At
	Op   string
	L, R Expr
}

// Logical is "AND" or "OR" over two or more operands.
type Logical struct {
	At
	Op   string
	Args []Expr
}

// Is is X IS [NOT] What, where What is "NULL" (also written UNKNOWN), "TRUE" or
// "FALSE".
type Is struct {
	At
	X    Expr
	Not  bool
	What string
}

// Between is X [NOT] BETWEEN [SYMMETRIC] Low AND High.
type Between struct {
	At
	X, Low, High   Expr
	Not, Symmetric bool
}

// In is X [NOT] IN (List) or, when Query is set, X [NOT] IN (Query).
type In struct {
	At
	X     Expr
	Not   bool
	List  []Expr
	Query *Query
}

// Like is X [NOT] Op Pattern [ESCAPE Escape], where Op is "LIKE", "ILIKE" or
// "SIMILAR TO".
type Like struct {
	At
	Op                 string
	Not                bool
	X, Pattern, Escape Expr // Escape may be nil.
}

// Quantified is X Op ANY (...), or ALL, over either a Query or an Array. Op is a
// comparison as in Binary. X IN list, with no parentheses, is X = ANY (list).
type Quantified struct {
	At
	X     Expr
	Op    string
	All   bool
	Query *Query
	Array Expr
}

// Exists is EXISTS (Query).
type Exists struct {
	At
	Query *Query
}

// Subquery is a query used as one value.
type Subquery struct {
	At
	Query *Query
}

// Case is CASE [Operand] WHEN ... [ELSE Else] END.
type Case struct {
	At
	Operand Expr // May be nil.
	Whens   []When
	Else    Expr // May be nil.
}

// When is one arm of a Case.
type When struct{ Cond, Then Expr }

// Cast is CAST, TRY_CAST, X::Type, or a typed literal such as DATE '2020-01-01'.
type Cast struct {
	At
	X    Expr
	Type *TypeName
	Try  bool
}

// Interval is INTERVAL Value [Unit [TO ToUnit]]. Value is a string ('3',
// '1 day 2 hours', '1-6'), a number or any expression. Units are in lower case
// and singular ("day"); Unit is empty only when Value is a string literal.
type Interval struct {
	At
	Value        Expr
	Unit, ToUnit string
}

// Row is (a, b) or ROW(a, b).
type Row struct {
	At
	Items []Expr
}

// Array is [a, b] or ARRAY[a, b] or, when Query is set, ARRAY(Query).
type Array struct {
	At
	Items []Expr
	Query *Query
}

// Struct is {'a': 1, b: 2}.
type Struct struct {
	At
	Names  []Ident
	Values []Expr
}

// Map is MAP {k: v} or MAP[k, v].
type Map struct {
	At
	Keys, Values []Expr
}

// Subscript is X[Index].
type Subscript struct {
	At
	X, Index Expr
}

// Slice is X[Low:High]. Either bound may be nil.
type Slice struct {
	At
	X, Low, High Expr
}

// Field is X.Name, where X is not a plain dotted name: a[1].b, (f(x)).b.
type Field struct {
	At
	X    Expr
	Name Ident
}

// Call is a call of a scalar, aggregate or window function. Special forms become
// plain calls, with units as string literals in lower case:
//
//	EXTRACT(u FROM x)                    date_part('u', x)
//	SUBSTRING(s FROM a FOR n)            substring(s, a, n)
//	TRIM([BOTH|LEADING|TRAILING] c FROM s)  trim, ltrim or rtrim(s, c)
//	POSITION(a IN s)                     position(a, s)
//	OVERLAY(s PLACING r FROM a FOR n)    overlay(s, r, a, n)
//	FLOOR(x TO u), CEIL(x TO u)          date_trunc('u', x), date_ceil('u', x)
//	TIMESTAMPADD(u, n, x), TIMESTAMPDIFF the same, with 'u'
//	x AT TIME ZONE z                     timezone(z, x)
//	s ~ p, s !~ p                        [NOT] regexp_matches(s, p)
//	CURRENT_DATE, CURRENT_TIME, CURRENT_TIMESTAMP, LOCALTIME, LOCALTIMESTAMP
//	                                     current_date() and so on
type Call struct {
	At
	Name        string // As written, less any schema before it.
	Args        []Expr
	Named       []NamedArg // name := value, name => value
	Star        bool       // f(*)
	Distinct    bool
	OrderBy     []OrderItem // f(x ORDER BY ...)
	WithinGroup []OrderItem // f(x) WITHIN GROUP (ORDER BY ...)
	Filter      Expr        // May be nil.
	IgnoreNulls bool
	Over        *Window // May be nil.
}

// NamedArg is an argument given by name.
type NamedArg struct {
	Name  Ident
	Value Expr
}

// Window is what follows OVER, or the body of a named window.
type Window struct {
	At
	Base        Ident // The named window that this one is, or extends.
	PartitionBy []Expr
	OrderBy     []OrderItem
	Frame       *Frame // May be nil.
}

// Frame is a window frame. One written with a single bound ends at CurrentRow.
type Frame struct {
	At
	Unit       string // "ROWS", "RANGE" or "GROUPS".
	Start, End FrameBound
	Exclude    string // "", "CURRENT ROW", "GROUP" or "TIES".
}

// BoundKind is the kind of a frame's bound. A frame's Start never has a greater
// kind than its End.
type BoundKind uint8

// The kinds of bound, in the order of the rows that they name.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// FrameBound is one end of a Frame.
type FrameBound struct {
	Kind   BoundKind
	Offset Expr // Set for Preceding and Following.
}

// TypeName is a type as it was written, not yet resolved.
//
// Name is in upper case, with single spaces: "INT", "DOUBLE PRECISION",
// "CHARACTER VARYING", "TIMESTAMP WITH TIME ZONE". T[], T ARRAY, ARRAY(T) and
// ARRAY<T> are "ARRAY" with one of Elems; "MAP" has two; "STRUCT" (also written
// ROW) has one for each of Fields.
type TypeName struct {
	At
	Name   string
	Params []int // DECIMAL(10, 2), VARCHAR(20)
	Elems  []*TypeName
	Fields []Ident
}

func (*Literal) expr()    {}
func (*Param) expr()      {}
func (*ColumnRef) expr()  {}
func (*Star) expr()       {}
func (*Unary) expr()      {}
func (*Binary) expr()     {}
func (*Logical) expr()    {}
func (*Is) expr()         {}
func (*Between) expr()    {}
func (*In) expr()         {}
func (*Like) expr()       {}
func (*Quantified) expr() {}
func (*Exists) expr()     {}
func (*Subquery) expr()   {}
func (*Case) expr()       {}
func (*Cast) expr()       {}
func (*Interval) expr()   {}
func (*Row) expr()        {}
func (*Array) expr()      {}
func (*Struct) expr()     {}
func (*Map) expr()        {}
func (*Subscript) expr()  {}
func (*Slice) expr()      {}
func (*Field) expr()      {}
func (*Call) expr()       {}
