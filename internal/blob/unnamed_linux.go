package blob

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// createUnnamed returns a file in dir that vanishes unless nameFile is called, or nil if it cannot.
func createUnnamed(dir string) *os.File {
	if _, err := os.Stat("/proc/self/fd"); err != nil {
		return nil
	}
	file, _ := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o666)
	return file
}

func nameFile(file *os.File, path string) error {
	return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(int(file.Fd())), unix.AT_FDCWD, path, unix.AT_SYMLINK_FOLLOW)
}
