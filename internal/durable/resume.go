package durable

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

// A killed process keeps its lock until the system has taken back its memory.
const lockPatience = 3 * time.Second

// Lock takes the lock file at path, which guards dir.
func Lock(path, dir string) (io.Closer, error) {
	lock := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	patience, stop := context.WithTimeout(context.Background(), lockPatience)
	defer stop()
	if _, err := lock.TryLockContext(patience, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s is locked: another run is writing to it", dir)
	} else if err != nil {
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	return lock, nil
}

// Differing lists the named settings whose values differ between a and b.
func Differing(a, b map[string]string, named ...map[string]string) []string {
	names := map[string]bool{}
	for _, settings := range named {
		for name := range settings {
			if a[name] != b[name] {
				names[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(names))
}

// Changes describes the named settings that differ between before and now.
func Changes(before, now map[string]string, named ...map[string]string) []string {
	var lines []string
	for _, name := range Differing(before, now, named...) {
		lines = append(lines, fmt.Sprintf("%s was %.300q, is now %.300q", name, before[name], now[name]))
	}
	return lines
}
