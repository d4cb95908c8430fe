package ort

import (
	"syscall"
	"time"
)

// cpu is the backend whose work is done by the time each call returns.
type cpu struct{}

func (cpu) available() (int, error) {
	var info syscall.Sysinfo_t
	err := syscall.Sysinfo(&info)
	return int(info.Totalram) * int(info.Unit), err
}

// allocate maps memory outside Go's heap: C may keep its address, it costs nothing until touched, and
// it does not raise the collector's threshold.
func (cpu) allocate(size int) (Buffer, error) {
	data, err := syscall.Mmap(-1, 0, size, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_PRIVATE|syscall.MAP_ANON|syscall.MAP_NORESERVE)
	return hostBuffer(data), err
}

func (c cpu) allocateHost(size int) (Buffer, error) { return c.allocate(size) }

func (cpu) free(b Buffer) error { return syscall.Munmap(b.host) }

func (cpu) copy(to, from Buffer) error {
	copy(to.host, from.host)
	return nil
}

func (cpu) zero(b Buffer) error {
	clear(b.host)
	return nil
}

func (cpu) mark(e *Event) error {
	e.time = time.Now()
	return nil
}

func (cpu) between(from, to *Event) (time.Duration, error)  { return to.time.Sub(from.time), nil }
func (cpu) capture(work func() error) (func() error, error) { return work, nil }
func (cpu) await(*Event) error                              { return nil }
func (cpu) drain() error                                    { return nil }
func (cpu) close([]*Event) error                            { return nil }
