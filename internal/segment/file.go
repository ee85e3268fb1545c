package segment

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spillway-db/spillway/internal/segment/deep"
)

// File names a file of a table, and says what was written to it.
type File struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	CRC   uint32 `json:"crc"` // The CRC-32C of all its bytes, or zero if that is unknown.
}

// files returns the files that hold a segment's rows. A bitmap carries its own checksum.
func (s *Segment) files() []File {
	files := []File{{s.File, s.Bytes, s.CRC}}
	if s.Deletes.Version > 0 {
		files = append(files, File{Name: s.Deletes.File, Bytes: maxSealedBytes})
	}
	return files
}

// DeepFiles returns the files that a scan of the given segments needs.
func (d *Dir) DeepFiles(segments []*Segment) (all []deep.File) {
	for _, s := range segments {
		for _, f := range s.files() {
			all = append(all, d.deepFile(f))
		}
	}
	return all
}

// FileWriter writes a file of a draft, through a buffer.
type FileWriter struct {
	*bufio.Writer
	draft *Draft
	file  *os.File
	name  string
	sum   deep.Sum
}

// CreateFile starts a file that is no segment, for an attachment to list. What it holds is its writer's business.
func (d *Draft) CreateFile() (*FileWriter, error) { return d.newWriter(attachedKind) }

func (d *Draft) newWriter(kind string) (*FileWriter, error) {
	file, name, err := d.create(kind)
	if err != nil {
		return nil, err
	}
	w := &FileWriter{draft: d, file: file, name: name}
	w.Writer = bufio.NewWriterSize(io.MultiWriter(file, &w.sum), writeBuffer)
	d.writers = append(d.writers, w)
	return w, nil
}

// Finish ends the file, which can then be opened. It is durable once the draft is synced.
func (w *FileWriter) Finish() (File, error) {
	err := w.Flush()
	w.draft.writers = slices.DeleteFunc(w.draft.writers, func(other *FileWriter) bool { return other == w })
	w.draft.finish(w.file, w.name)
	return File{w.name, w.sum.Bytes, w.sum.CRC}, err
}

// OpenFile reads a file that CreateFile made. ReadAt is safe for concurrent use.
type OpenFile struct {
	io.ReaderAt
	close func() error
}

const attachedFile = "table's file"

// OpenFile opens a file or, in a cluster, a copy that has been checked. Damage on the local disk is for its reader to find.
func (d *Dir) OpenFile(f File) (*OpenFile, error) {
	path, release, err := d.use(attachedFile, f, nil)
	if err != nil {
		return nil, err
	}
	file, err := openSized(path, f.Bytes)
	if err != nil {
		release()
		return nil, err
	}
	return &OpenFile{file, func() error {
		defer release()
		return file.Close()
	}}, nil
}

func openSized(path string, size int64) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, unreadable(attachedFile, path, err)
	} else if info.Size() != size || !info.Mode().IsRegular() {
		return nil, damaged(attachedFile, path, fmt.Sprintf("it has %d bytes, not %d", info.Size(), size))
	}
	return os.Open(path)
}

// Close lets the file go. Calling it again is harmless.
func (f *OpenFile) Close() error {
	closeOnce := f.close
	f.close = func() error { return nil }
	return closeOnce()
}

// Copy checks a file of a database, and starts to upload it, under the same name, for a draft in a deep store. It returns it with its checksum.
func (d *Draft) Copy(from *Dir, f File) (File, error) {
	path, release, err := from.use(attachedFile, f, nil)
	if err != nil {
		return File{}, err
	}
	sum, err := deep.SumOf(path)
	switch {
	case err != nil:
		err = unreadable(attachedFile, path, err)
	case f.CRC != 0 && sum != deep.Sum{Bytes: f.Bytes, CRC: f.CRC}:
		err = damaged(attachedFile, path, errChecksum)
	}
	if err != nil {
		release()
		return File{}, err
	}
	d.names = append(d.names, f.Name)
	d.upload(path, f.Name, release)
	return File{f.Name, sum.Bytes, sum.CRC}, d.err
}

// CopySegment is Copy for a segment and its bitmap, which it adds to the end of the change's table.
func (c *Change) CopySegment(from *Dir, s *Segment) error {
	if err := s.checkFile(from.join(s.File)); err != nil {
		return err
	}
	if s.Deletes.Version > 0 {
		if _, err := from.readSealed(deleteBitmap, s.Deletes.File); err != nil {
			return err
		}
	}
	copied := *s
	for _, f := range s.files() {
		f, err := c.Copy(from, f)
		if err != nil {
			return err
		} else if f.Name == s.File {
			copied.CRC = f.CRC
		}
	}
	c.written, c.Added = append(c.written, &copied), c.Added+s.Live()
	return nil
}
