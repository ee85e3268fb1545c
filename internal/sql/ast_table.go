package sql

// Delete is DELETE FROM Table [USING Using] [WHERE Where], or TRUNCATE Table.
type Delete struct {
	At
	Table []Ident
	Alias Ident
	Using []TableRef
	Where Expr // May be nil.
}

// Update is UPDATE Table SET Set [FROM From] [WHERE Where].
type Update struct {
	At
	Table []Ident
	Alias Ident
	Set   []NamedArg
	From  []TableRef
	Where Expr // May be nil.
}

// AddColumn is ALTER TABLE [IF EXISTS] Table ADD [COLUMN] [IF NOT EXISTS] Column.
type AddColumn struct {
	At
	Table                 []Ident
	IfExists, IfNotExists bool
	Column                ColumnDef
}

// CopyFrom is COPY Table [(Columns)] FROM Path [(Options)]. An option with no value is TRUE.
type CopyFrom struct {
	At
	Table   []Ident
	Columns []Ident
	Path    Ident
	Options []NamedArg
}

func (*Delete) statement()    {}
func (*Update) statement()    {}
func (*AddColumn) statement() {}
func (*CopyFrom) statement()  {}
