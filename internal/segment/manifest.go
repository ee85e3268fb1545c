package segment

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"golang.org/x/sync/errgroup"
)

// chunkSegments is the most segments in one manifest file, and so bounds what a small change rewrites.
const chunkSegments = 64

// Manifest is a table's segments in the order of its rows, kept in a list of files. It is immutable.
type Manifest []chunk

type chunk struct {
	file     string
	Segments []*Segment `json:"segments"`
}

// maxReading is how many of a manifest's files are read at once.
const maxReading = 4

// ReadManifest reads the manifest that has the given files. It shares with the
// known manifests the chunks and the segments that they have already.
func ReadManifest(dir *Dir, files []string, known ...Manifest) (Manifest, error) {
	others := map[string]chunk{}
	for _, c := range slices.Concat(known...) {
		others[c.file] = c
	}
	m := make(Manifest, len(files))
	for i, file := range files {
		m[i] = others[file]
		delete(others, file)
	}
	moved := map[version]*Segment{}
	for _, c := range others {
		for _, s := range c.Segments {
			moved[s.version()] = s
		}
	}
	reading, ctx := errgroup.WithContext(context.Background())
	reading.SetLimit(maxReading)
	for i, file := range files {
		if m[i].file == "" && ctx.Err() == nil {
			reading.Go(func() error { return m[i].read(dir, file, moved) })
		}
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	return m, nil
}

func (c *chunk) read(dir *Dir, file string, known map[version]*Segment) error {
	content, err := dir.readOnce("manifest", file)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(content, c); err != nil {
		return damaged("manifest", dir.where(file), err)
	}
	if c.file = file; slices.ContainsFunc(c.Segments, invalid) {
		return damaged("manifest", dir.where(file), "it lists an impossible segment")
	}
	for i, s := range c.Segments {
		c.Segments[i] = cmp.Or(known[s.version()], s)
	}
	return nil
}

func invalid(s *Segment) bool {
	return s == nil || !filePattern().MatchString(s.File) || s.Deletes.Version > 0 && !filePattern().MatchString(s.Deletes.File) ||
		s.Groups <= 0 || int64(s.Groups) > s.Rows || s.Rows > 1<<rowBits
}

// Chunks returns the names of the manifest's own files.
func (m Manifest) Chunks() []string {
	files := make([]string, len(m))
	for i := range m {
		files[i] = m[i].file
	}
	return files
}

// Segments returns all the segments.
func (m Manifest) Segments() (all []*Segment) {
	for _, c := range m {
		all = append(all, c.Segments...)
	}
	return all
}

// Files returns the name of every file that the table needs.
func (m Manifest) Files() map[string]bool {
	files := map[string]bool{}
	for _, c := range m {
		files[c.file] = true
		for _, s := range c.Segments {
			if files[s.File] = true; s.Deletes.Version > 0 {
				files[s.Deletes.File] = true
			}
		}
	}
	return files
}

// Obsolete returns the files that m needs and next does not.
func (m Manifest) Obsolete(next Manifest) (names []string) {
	needed := next.without(m).Files()
	for name := range m.without(next).Files() {
		if !needed[name] {
			names = append(names, name)
		}
	}
	return names
}

func (m Manifest) without(other Manifest) Manifest {
	shared := map[string]bool{}
	for _, c := range other {
		shared[c.file] = true
	}
	return slices.DeleteFunc(slices.Clone(m), func(c chunk) bool { return shared[c.file] })
}

// edited returns m with segments replaced and added, and how many it replaced.
// It shares the chunks that do not change; the others have no file yet.
func (m Manifest) edited(replacing map[*Segment][]*Segment, added []*Segment) (next Manifest, found int) {
	replaced := make(map[version][]*Segment, len(replacing))
	for s, others := range replacing {
		replaced[s.version()] = others
	}
	var loose []*Segment
	gather := func() {
		for part := range slices.Chunk(loose, chunkSegments) {
			next = append(next, chunk{Segments: part})
		}
		loose = nil
	}
	for i, c := range m {
		changed := slices.ContainsFunc(c.Segments, func(s *Segment) bool { _, ok := replaced[s.version()]; return ok })
		takesMore := i == len(m)-1 && len(added) > 0 && len(c.Segments) < chunkSegments
		joinsLoose := len(loose) > 0 && len(loose)+len(c.Segments) <= chunkSegments
		if !changed && !takesMore && !joinsLoose {
			gather()
			next = append(next, c)
			continue
		}
		for _, s := range c.Segments {
			if others, ok := replaced[s.version()]; ok {
				loose, found = append(loose, others...), found+1
			} else {
				loose = append(loose, s)
			}
		}
	}
	loose = append(loose, added...)
	gather()
	return next, found
}

// write gives a file to each chunk that has none.
func (m Manifest) write(draft *Draft) error {
	for i := range m {
		if m[i].file != "" {
			continue
		}
		content, err := json.Marshal(m[i])
		if err != nil {
			return err
		}
		if m[i].file, err = draft.writeSealed(manifestKind, content); err != nil {
			return err
		}
	}
	return nil
}
