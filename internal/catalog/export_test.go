package catalog

import "path/filepath"

// Files returns the files that a table needs, as paths within its database.
func (r *Relation) Files() (paths []string) {
	for name := range r.files() {
		paths = append(paths, filepath.Join(tablesDir, r.id, name))
	}
	return paths
}
