// Package child supervises a process that decodes, so that a file that crashes or stalls FFmpeg
// fails alone. Go can neither stop a stuck C call nor survive a faulting one.
package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"framewise/sampler"
)

// ErrLost marks an error that came of the process's end.
var ErrLost = errors.New("the decoding process")

// Process is the parent's side: it writes requests and reads replies.
type Process struct {
	life              context.Context // its cause says why it is over
	end               context.CancelCauseFunc
	requests, replies *os.File
	exited            chan struct{} // closed once exit is set
	exit              string
	waiting, heard    atomic.Bool
}

// Start runs command, which finds its side of the pipes with Parent. The process is killed when ctx
// ends, when this one dies, or when it keeps a Read waiting for as long as patience.
func Start(ctx context.Context, command []string, patience time.Duration) (*Process, error) {
	p := &Process{exited: make(chan struct{})}
	p.life, p.end = context.WithCancelCause(ctx)
	if err := p.start(command); err != nil {
		p.end(err)
		return nil, fmt.Errorf("starting the decoding process: %w", err)
	}
	go sampler.Watch(p.life, patience, func() bool { return p.heard.Swap(false) || !p.waiting.Load() }, func() {
		p.Kill(fmt.Errorf("stalled: no progress in %v", patience))
	})
	return p, nil
}

func (p *Process) start(command []string) error {
	requestsIn, requestsOut, err := os.Pipe()
	if err != nil {
		return err
	}
	defer requestsIn.Close()
	repliesIn, repliesOut, err := os.Pipe()
	if err != nil {
		return errors.Join(err, requestsOut.Close())
	}
	defer repliesOut.Close()
	_, _ = unix.FcntlInt(repliesOut.Fd(), unix.F_SETPIPE_SZ, 1<<20) // only for speed
	p.requests, p.replies = requestsOut, repliesIn
	context.AfterFunc(p.life, func() { _, _ = p.requests.Close(), p.replies.Close() })

	lastWords := &firstLine{}
	process := exec.CommandContext(p.life, command[0], command[1:]...)
	process.ExtraFiles = []*os.File{requestsIn, repliesOut}
	process.Stderr = lastWords
	// Its own process group keeps the terminal's Ctrl-C from it.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	go func() {
		// Pdeathsig follows the thread that started the process, so that thread must outlive it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := process.Start()
		if started <- err; err == nil {
			_ = process.Wait() // the state says more
			p.exit = strings.TrimSpace(process.ProcessState.String() + " " + lastWords.text)
			close(p.exited)
		}
	}()
	return <-started
}

// Read never gives io.EOF: an end that the replies did not announce is a crash.
func (p *Process) Read(data []byte) (int, error) {
	p.waiting.Store(true)
	defer p.waiting.Store(false)
	n, err := p.replies.Read(data)
	if p.heard.Store(true); err == nil {
		return n, nil
	}
	select {
	case <-p.exited:
		p.Kill(fmt.Errorf("crashed (%s)", p.exit))
	case <-p.life.Done(): // one stuck in the kernel, as on a dead network mount, outlives even SIGKILL
	}
	return n, p.Err()
}

func (p *Process) Write(data []byte) (int, error) { return p.requests.Write(data) }

// Kill ends the process, and does not wait for it. The cause completes "the decoding process ...".
func (p *Process) Kill(cause error) { p.end(fmt.Errorf("%w %w", ErrLost, cause)) }

// Close kills a process that is no longer needed.
func (p *Process) Close() { p.Kill(errors.New("was closed")) }

// Err is the first cause of the process's end, or nil.
func (p *Process) Err() error { return context.Cause(p.life) }

// Parent is the child's side. The pipes are extra files, so nothing that a library prints can corrupt them.
func Parent() (requests io.Reader, replies io.Writer) {
	// The parent decides when it ends, also when a job scheduler signals every process of a job.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	return os.NewFile(3, "requests"), os.NewFile(4, "replies")
}

// firstLine keeps the start of what is written to it: a crash begins with its cause.
type firstLine struct{ text string }

func (f *firstLine) Write(p []byte) (int, error) {
	if f.text == "" {
		f.text, _, _ = strings.Cut(string(p), "\n")
	}
	return len(p), nil
}
