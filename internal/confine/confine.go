// Package confine runs a library on untrusted input in a child process, where running out of memory,
// stack or time is an error. In Go's own process, the first two end the program and the last cannot be stopped.
package confine

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"
)

// ErrExhausted says that a task went past its limits.
var ErrExhausted = errors.New("past the limit")

// A Task is work for a child process of this same program.
type Task struct {
	Name         string
	MiB, Seconds uint64 // of memory and of processor time
	Work         func(input []byte, output io.Writer) error
}

const (
	variable    = "FRAMEWISE_CONFINED"
	failed      = 3 // the status with which a child reports Work's error
	deepestCall = 64 << 20
)

// Run returns what Work writes.
func (t Task) Run(input []byte) ([]byte, error) {
	var message bytes.Buffer
	child := exec.Command("/proc/self/exe")
	// Each further thread and arena would take address space out of the limit.
	child.Env = append(os.Environ(), variable+"="+t.Name, "GOMAXPROCS=2", "MALLOC_ARENA_MAX=1", "GOTRACEBACK=none")
	child.Stdin, child.Stderr = bytes.NewReader(input), &message
	output, err := child.Output()
	exit, ended := errors.AsType[*exec.ExitError](err)
	switch {
	case !ended:
		return output, err
	case exit.ExitCode() == failed:
		return nil, errors.New(message.String())
	}
	return nil, fmt.Errorf("%w of %d MiB of memory or %d s", ErrExhausted, t.MiB, t.Seconds)
}

// Serve must be called from an init function. In the task's child process it does the work and exits.
func (t Task) Serve() {
	if os.Getenv(variable) != t.Name {
		return
	}
	if err := t.serve(); err != nil {
		fmt.Fprint(os.Stderr, err)
		syscall.Exit(failed)
	}
	syscall.Exit(0)
}

func (t Task) serve() error {
	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	statm, err := os.Open("/proc/self/statm")
	if err != nil {
		return err
	}
	defer statm.Close()
	var pages uint64
	if _, err := fmt.Fscan(statm, &pages); err != nil {
		return err
	}
	debug.SetMaxStack(deepestCall)
	for resource, most := range map[int]uint64{syscall.RLIMIT_AS: pages*uint64(os.Getpagesize()) + t.MiB<<20, syscall.RLIMIT_CPU: t.Seconds} {
		_ = syscall.Setrlimit(resource, &syscall.Rlimit{Cur: most, Max: most}) // it fails only where the limit is already lower
	}
	output := bufio.NewWriter(os.Stdout)
	return errors.Join(t.Work(input, output), output.Flush())
}
