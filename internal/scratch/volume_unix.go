//go:build unix

package scratch

import "golang.org/x/sys/unix"

func statVolume(dir string) (Volume, error) {
	const tmpfs, ramfs = 0x01021994, 0x858458f6 // Linux's magic numbers.
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return Volume{}, err
	}
	kind := uint32(stat.Type)
	return Volume{Free: int64(stat.Bavail * uint64(stat.Bsize)), InMemory: kind == tmpfs || kind == ramfs}, nil
}
