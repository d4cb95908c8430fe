package hub

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// FreeBytes returns the space that this user has at path, which need not exist yet. A file system
// that does not say has no limit.
func FreeBytes(path string) int64 {
	var info unix.Statfs_t
	err := unix.Statfs(path, &info)
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		return FreeBytes(parent)
	}
	if err != nil || info.Blocks == 0 {
		return math.MaxInt64
	}
	return int64(min(info.Bavail, math.MaxInt64/uint64(info.Frsize))) * info.Frsize
}

// Size writes a number of bytes in the hub's units.
func Size(bytes int64) string {
	value, unit := float64(bytes)/1000, 0
	for ; value >= 1000; unit++ {
		value /= 1000
	}
	return fmt.Sprintf("%.1f %cB", value, "kMGTPE"[unit])
}

func (c *Client) requireSpace(dir string, needed int64, remedy string) error {
	if free := c.free(dir); needed > free {
		return fmt.Errorf("it needs %s more in %s, where %s is free: make room, or %s", Size(needed), dir, Size(free), remedy)
	}
	return nil
}

// lacking is what a download at path has still to receive.
func lacking(path string, f file) int64 {
	if info, err := os.Stat(path); err == nil {
		return max(0, f.Size-info.Size())
	}
	return f.Size
}
