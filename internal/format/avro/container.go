package avro

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/spillway-db/spillway/internal/blob"
	"github.com/spillway-db/spillway/internal/fault"
	"github.com/spillway-db/spillway/internal/format/source"
	"github.com/spillway-db/spillway/internal/memory"
)

const (
	// MaxBlockBytes is the size of the largest block, stored or decompressed.
	MaxBlockBytes = 256 << 20

	// MaxHeaderBytes is the size of the largest header, schema included.
	MaxHeaderBytes = 8 << 20

	// schemaHeap is about what parsing takes for each byte of a schema.
	schemaHeap = 16

	magic     = "Obj\x01"
	syncBytes = 16
)

// cause is why a file cannot be read, in words that follow its name.
type cause string

func (c cause) Error() string { return string(c) }

func refusal(format string, args ...any) error { return cause(fmt.Sprintf(format, args...)) }

func damage(format string, args ...any) error {
	return refusal("the file is damaged: "+format, args...)
}

const errTruncated = cause("the file is truncated")

// named adds the file's name to a cause.
func named(path string, err error) error {
	if _, ok := errors.AsType[cause](err); ok {
		return fault.New(fault.Execution, "cannot read Avro file %q: %w", path, err)
	}
	return err
}

// header is what a reader must know of a file.
type header struct {
	path, codec string
	layout      *layout
}

// container is an open file, between two blocks.
type container struct {
	header
	stream *source.Stream
	mem    *memory.Account
	marker [syncBytes]byte
}

type block struct {
	rows int64
	size int
}

func (t *table) openContainer(file blob.Object, mem *memory.Account) (_ *container, err error) {
	c := &container{header: header{path: file.Path}, mem: mem.Child()}
	var schema string
	if c.stream, err = source.OpenBytes(t.ctx, source.File{Object: file}, c.mem); err == nil {
		schema, err = c.readHeader()
	}
	if err == nil {
		c.layout, err = t.layoutOf(schema)
	}
	if err != nil {
		c.close()
		return nil, named(file.Path, err)
	}
	return c, nil
}

func (c *container) close() {
	if c != nil {
		c.stream.Close()
		c.mem.Close()
	}
}

func (c *container) fill(b []byte) error {
	n, _, err := c.stream.Fill(b)
	if err == nil && n < len(b) {
		return errTruncated
	}
	return err
}

func (c *container) long() (int64, error) {
	ahead := c.stream.Peek(binary.MaxVarintLen64)
	x, n := binary.Varint(ahead)
	if n > 0 {
		c.stream.Discard(n)
		return x, nil
	}
	if err := c.fill(make([]byte, binary.MaxVarintLen64)); err != nil {
		return 0, err
	}
	return 0, damage("a number is too long")
}

func (c *container) text() (string, error) {
	n, err := c.long()
	if err != nil {
		return "", err
	}
	if n < 0 || n > MaxHeaderBytes-c.stream.Offset {
		return "", damage("its header is longer than %d bytes", MaxHeaderBytes)
	}
	if err := c.mem.Reserve(schemaHeap * n); err != nil {
		return "", err
	}
	b := make([]byte, n)
	err = c.fill(b)
	return string(b), err
}

func (c *container) readHeader() (schema string, err error) {
	start := make([]byte, len(magic))
	switch n, _, err := c.stream.Fill(start); {
	case err != nil:
		return "", err
	case n == 0:
		return "", refusal("the file is empty")
	case string(start) != magic:
		return "", refusal("it is not an Avro container file: it does not start with Obj")
	}
	for {
		count, err := c.long()
		if count < 0 {
			count = -count
			_, err = c.long() // The entries' size.
		}
		if err != nil {
			return "", err
		}
		if count == 0 {
			return schema, c.fill(c.marker[:])
		}
		for range count {
			var entry [2]string
			for i := range entry {
				if entry[i], err = c.text(); err != nil {
					return "", err
				}
			}
			switch entry[0] {
			case "avro.schema":
				schema = entry[1]
			case "avro.codec":
				if c.codec = entry[1]; codecs[c.codec] == nil {
					return "", refusal("its codec %s is not supported; null, deflate, snappy, zstandard and bzip2 are", source.Show([]byte(c.codec)))
				}
			}
		}
	}
}

// blockHeader starts the next block, if there is one.
func (c *container) blockHeader() (b block, ok bool, err error) {
	if len(c.stream.Peek(1)) == 0 {
		_, _, err := c.stream.Fill(make([]byte, 1))
		return b, false, err
	}
	if b.rows, err = c.long(); err != nil {
		return b, false, err
	}
	size, err := c.long()
	switch {
	case err != nil:
	case b.rows < 0 || size < 0:
		err = damage("a block claims %d rows in %d bytes", b.rows, size)
	case c.stream.Plain && size > c.stream.File.Size-c.stream.Offset:
		err = errTruncated
	case size > MaxBlockBytes:
		err = errLargeBlock
	}
	b.size = int(size)
	return b, err == nil, err
}

var errLargeBlock = refusal("it has a block of more than %d bytes", MaxBlockBytes)

func (c *container) blockBody(into []byte) error {
	var marker [syncBytes]byte
	if err := c.fill(into); err != nil {
		return err
	}
	if err := c.fill(marker[:]); err != nil || bytes.Equal(marker[:], c.marker[:]) {
		return err
	}
	return damage("the block before byte %d does not end with the file's marker", c.stream.Offset)
}
