package meta

// Magic starts and ends every file that is not encrypted.
const Magic = "PAR1"

// Physical is how a column stores its values.
type Physical int

// The physical types. Group marks a schema element that has none.
const (
	Group Physical = iota - 1
	Boolean
	Int32
	Int64
	Int96
	Float
	Double
	ByteArray
	FixedBytes
)

// Repetition is how often a field occurs in its parent.
type Repetition int

// The repetitions.
const (
	Required Repetition = iota
	Optional
	Repeated
)

// Logical is what a field means, numbered as the members of the LogicalType union.
type Logical int

// The logical types. The negative ones exist only as converted types.
const (
	None        Logical = 0
	String      Logical = 1
	Map         Logical = 2
	List        Logical = 3
	Enum        Logical = 4
	Decimal     Logical = 5
	Date        Logical = 6
	Time        Logical = 7
	Timestamp   Logical = 8
	Integer     Logical = 10
	Null        Logical = 11
	JSON        Logical = 12
	UUID        Logical = 14
	Float16     Logical = 15
	Interval    Logical = -1
	MapKeyValue Logical = -2
)

// Unit is the resolution of a time or timestamp.
type Unit int

// The units.
const (
	Millis Unit = 1 + iota
	Micros
	Nanos
)

// Annotation is a logical type with its parameters.
type Annotation struct {
	Logical  Logical
	Unit     Unit
	Unsigned bool
	Bits     int
}

// convertedTypes gives the meaning of each number of the older ConvertedType.
var convertedTypes = [...]Annotation{
	{Logical: String}, {Logical: Map}, {Logical: MapKeyValue}, {Logical: List}, {Logical: Enum},
	{Logical: Decimal}, {Logical: Date},
	{Logical: Time, Unit: Millis}, {Logical: Time, Unit: Micros},
	{Logical: Timestamp, Unit: Millis}, {Logical: Timestamp, Unit: Micros},
	{Integer, 0, true, 8}, {Integer, 0, true, 16}, {Integer, 0, true, 32}, {Integer, 0, true, 64},
	{Integer, 0, false, 8}, {Integer, 0, false, 16}, {Integer, 0, false, 32}, {Integer, 0, false, 64},
	{Logical: JSON}, {}, {Logical: Interval},
}

// Element is a node of the schema, which a footer lists depth first.
type Element struct {
	Name       string
	Physical   Physical
	Length     int // Of FixedBytes.
	Repetition Repetition
	Children   int
	Annotation
	Precision, Scale int
}

// Codec is a compression method.
type Codec int

// The codecs.
const (
	Uncompressed Codec = iota
	Snappy
	Gzip
	LZO
	Brotli
	HadoopLZ4
	Zstd
	RawLZ4
)

// Encoding is a layout of values or levels.
type Encoding int

// The encodings.
const (
	Plain           Encoding = 0
	PlainDictionary Encoding = 2
	RLE             Encoding = 3
	BitPacked       Encoding = 4
	DeltaInts       Encoding = 5
	DeltaLengths    Encoding = 6
	DeltaBytes      Encoding = 7
	RLEDictionary   Encoding = 8
	StreamSplit     Encoding = 9
)

// Unknown is a count that the file does not give.
const Unknown = -1

// Statistics describe a column chunk.
type Statistics struct {
	Min, Max              []byte
	HasMin, HasMax        bool
	Legacy                bool // Min and Max were found by signed comparison.
	Nulls, Distinct, NaNs int64
}

// Chunk is one column of one row group.
type Chunk struct {
	Physical                     Physical
	Codec                        Codec
	Values                       int64 // With NULLs and empty lists.
	Size, StoredSize             int64
	DataOffset, DictionaryOffset int64
	Bloom                        Extent
	Deltas                       bool // Some pages are delta-coded. It is written, and never read.
	Statistics
}

// Offset returns where the chunk's first page is.
func (c *Chunk) Offset() int64 {
	if c.DictionaryOffset > 0 && (c.DictionaryOffset < c.DataOffset || c.DataOffset == 0) {
		return c.DictionaryOffset
	}
	return c.DataOffset
}

// PageKind says what a page holds.
type PageKind int

// The kinds of page.
const (
	DataPage PageKind = iota
	IndexPage
	DictionaryPage
	DataPageV2
)

// Page is a page's header.
type Page struct {
	Kind             PageKind
	Offset           int64 // Of the bytes after the header.
	Size, StoredSize int
	CRC              uint32
	HasCRC           bool
	Values           int // With NULLs and empty lists.
	Encoding         Encoding

	DefinitionEncoding, RepetitionEncoding Encoding // Version 1.
	DefinitionBytes, RepetitionBytes       int      // Version 2.
	Uncompressed                           bool     // Version 2.
}

// Order is how a column's statistics were compared.
type Order uint8

// The orders.
const (
	NoOrder Order = iota
	TypeOrder
	TotalFloatOrder
	OtherOrder
)

// TypesKey names the footer entry that records the types for which Parquet has no exact match.
const TypesKey = "spillway.types"

// Footer is a file's metadata, but for its row groups.
type Footer struct {
	Schema    []Element
	Orders    []Order // By leaf; may be missing.
	CreatedBy string
	Types     string // The entry under TypesKey.
}
