package scratch

import "golang.org/x/sys/windows"

func statVolume(dir string) (Volume, error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return Volume{}, err
	}
	var free uint64
	err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	return Volume{Free: int64(free)}, err
}
