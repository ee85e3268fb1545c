package parquet

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/spillway-db/spillway/internal/format/parquet/meta"
)

// Compressor is a library's stream writer. Its owner has charged its buffers.
type Compressor interface {
	io.WriteCloser
	Reset(out io.Writer)
}

// UseCodec replaces Snappy, before the first Write. Uncompressed takes no compressor.
func (w *Writer) UseCodec(codec meta.Codec, compressor Compressor) {
	w.codec, w.compressor = codec, compressor
}

// compress returns headerRoom spare bytes and then a page's body as it is stored, good until the next call.
func (w *Writer) compress(body []byte, headerRoom int) []byte {
	out := w.compressed.Resize(w.mem, headerRoom+len(body)+(len(body)/snappyBlock+2)*32)[:headerRoom]
	switch w.codec {
	case meta.Uncompressed:
		return append(out, body...)
	case meta.Snappy:
		// Blocks are encoded in place, and then moved back over the size that each starts with.
		out = binary.AppendUvarint(out, uint64(len(body)))
		for block := range slices.Chunk(body, snappyBlock) {
			encoded := s2.EncodeSnappy(out[len(out):cap(out)], block)
			_, prefix := binary.Uvarint(encoded)
			out = append(out, encoded[prefix:]...)
		}
		return out
	}
	stored := bytes.NewBuffer(out)
	w.compressor.Reset(stored)
	_, err := w.compressor.Write(body)
	w.fail(cmp.Or(err, w.compressor.Close()))
	return stored.Bytes()
}
