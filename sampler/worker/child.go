package worker

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"framewise/media"
	"framewise/sampler"
)

// errLost marks a call that ended because the child did, which may be another video's fault.
var errLost = errors.New("the decoding process")

// child is one life of the decoding process.
type child struct {
	life context.Context // its cause says why the process was ended, if it did not end itself
	kill context.CancelCauseFunc

	gone chan struct{} // closed once err is set
	err  error

	lastCall atomic.Int64
	calls    sync.Map // id to chan received

	mu       sync.Mutex // keeps requests whole
	requests *gob.Encoder
}

type received struct {
	reply
	clips []*media.Clip
}

func startChild(command []string, patience time.Duration) (*child, error) {
	requestsIn, requestsOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer requestsIn.Close()
	repliesIn, repliesOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requestsOut.Close())
	}
	defer repliesOut.Close()
	_, _ = unix.FcntlInt(repliesOut.Fd(), unix.F_SETPIPE_SZ, 1<<20) // only for speed

	c := &child{gone: make(chan struct{}), requests: gob.NewEncoder(requestsOut)}
	c.life, c.kill = context.WithCancelCause(context.Background())
	lastWords := &firstLine{}
	process := exec.CommandContext(c.life, command[0], command[1:]...)
	process.ExtraFiles = []*os.File{requestsIn, repliesOut}
	process.Stderr = lastWords
	// Its own process group keeps the terminal's Ctrl-C from it. It exits when its requests end;
	// the signal is for when it is too far gone to notice.
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}

	started := make(chan error)
	go func() {
		defer close(c.gone)
		defer requestsOut.Close()
		defer repliesIn.Close()
		// Pdeathsig follows the thread that started the process, so that thread must outlive it.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := process.Start()
		if started <- err; err != nil {
			return
		}
		c.receive(repliesIn, patience)
		verdict := context.Cause(c.life)
		c.kill(nil)
		// A process stuck in the kernel, as on a dead network mount, outlives even SIGKILL.
		if verdict != nil {
			go process.Wait() //nolint:errcheck // it was killed
		} else {
			_ = process.Wait()
			verdict = fmt.Errorf("crashed (%s)", strings.TrimSpace(process.ProcessState.String()+" "+lastWords.text))
		}
		c.err = fmt.Errorf("%w %w", errLost, verdict)
	}()
	return c, <-started
}

// receive hands replies to their calls until the child ends, is killed, or falls silent.
func (c *child) receive(pipe *os.File, patience time.Duration) {
	context.AfterFunc(c.life, func() { _ = pipe.Close() })
	heard := &activity{Reader: pipe}
	go sampler.Watch(c.life, patience, func() bool { return heard.seen.Swap(false) }, func() {
		c.kill(fmt.Errorf("gave no sign of life in %v", patience))
	})
	in := bufio.NewReader(heard)
	decoder := gob.NewDecoder(in)
	for {
		var r received
		err := decoder.Decode(&r.reply)
		r.clips = make([]*media.Clip, r.Clips)
		for i := 0; i < r.Clips && err == nil; i++ {
			r.clips[i], err = sampler.ReadClip(in)
		}
		if err != nil {
			return
		}
		if r.Stalled {
			c.kill(errors.New("was stalled by another video"))
		}
		if inbox, ok := c.calls.Load(r.Call); ok {
			inbox.(chan received) <- r
		}
	}
}

func (c *child) send(r request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = c.requests.Encode(r) // it fails only if the child is gone, which receive reports
}

func (c *child) sample(ctx context.Context, path string, specs []sampler.Spec) ([]*media.Clip, error) {
	id := c.lastCall.Add(1)
	inbox := make(chan received, 2) // at most a question and the end
	c.calls.Store(id, inbox)
	defer c.calls.Delete(id)
	c.send(request{Call: id, Start: &start{path, specs}})
	defer c.send(request{Call: id})
	for {
		var r received
		select {
		case r = <-inbox:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-c.gone:
			if len(inbox) == 0 {
				return nil, fmt.Errorf("%s: %w", path, c.err)
			}
			continue
		}
		switch {
		case r.Clips > 0:
			return r.clips, nil
		case r.Ask == nil:
			return nil, errors.New(r.Err)
		}
		format, err := specs[r.Ask.Spec].FormatFor(r.Ask.Source, r.Ask.Count)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		c.send(request{Call: id, Format: &format})
	}
}

// activity notes that bytes came through.
type activity struct {
	io.Reader
	seen atomic.Bool
}

func (a *activity) Read(p []byte) (int, error) {
	n, err := a.Reader.Read(p)
	a.seen.Store(true)
	return n, err
}

// firstLine keeps the start of what is written to it: a crash begins with its cause.
type firstLine struct{ text string }

func (f *firstLine) Write(p []byte) (int, error) {
	if f.text == "" {
		f.text, _, _ = strings.Cut(string(p), "\n")
	}
	return len(p), nil
}
