package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"framewise/media"
	"framewise/sampler"
)

const patience = time.Second

// The test binary also plays the child, and a parent that can be killed.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "child":
		_ = Serve(actor{}, patience)
	case "sound":
		_ = ServeTrack(openRamp, os.Args[1], time.Minute)
	case "parent":
		s, _ := Start([]string{os.Args[0], "child"}, time.Hour)
		clip, _ := sampler.One(context.Background(), s, "good", sampler.Spec{})
		fmt.Println(clip.Stream)
		time.Sleep(time.Minute)
	default:
		m.Run()
	}
}

// actor does what a path tells it to. Its clips have the process's id as their Stream.
type actor struct{}

func (actor) Sample(ctx context.Context, path string, specs ...sampler.Spec) (clips []*media.Clip, _ error) {
	switch path {
	case "crash":
		_ = syscall.Kill(os.Getpid(), syscall.SIGSEGV)
		select {}
	case "freeze":
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		select {}
	case "stall":
		return nil, fmt.Errorf("stall: %w", sampler.ErrStalled)
	case "bad":
		return nil, errors.New("bad: not a video")
	case "quick":
	case "slow":
		time.Sleep(2 * patience)
	case "good":
		time.Sleep(100 * time.Millisecond)
	default: // a file to make once the call is cancelled
		<-ctx.Done()
		return nil, errors.Join(ctx.Err(), os.WriteFile(path, nil, 0o666))
	}
	for _, spec := range specs {
		format, err := spec.FormatFor(media.Size{Width: 640, Height: 360}, spec.Frames)
		if err != nil {
			return nil, err
		}
		clip := &media.Clip{Stream: os.Getpid()}
		for i := range spec.Frames {
			pixels := bytes.Repeat([]byte{byte(i), byte(spec.Frames), 7}, format.Width*format.Height)
			clip.Frames = append(clip.Frames, media.Frame{Picture: &media.Picture{Size: format.Size, RGB: pixels}, Time: time.Duration(i)})
		}
		clips = append(clips, clip)
	}
	return clips, nil
}

func started(t *testing.T) *Sampler {
	t.Parallel()
	s, err := Start([]string{os.Args[0], "child"}, patience)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// sampleWell checks a clip of count frames, and returns the child's process id.
func sampleWell(t *testing.T, s *Sampler, path string, count int) int {
	clip, err := sampler.One(t.Context(), s, path, sampler.Spec{Frames: count, Format: func(source media.Size, count int) (media.Format, error) {
		return media.Format{Size: media.Size{Width: source.Width, Height: 100 * count}}, nil
	}})

	if err != nil || len(clip.Frames) != count {
		t.Errorf("%s: got %v", path, err)
		return 0
	}
	for i, frame := range clip.Frames {
		if frame.Time != time.Duration(i) || !bytes.Equal(frame.RGB, bytes.Repeat([]byte{byte(i), byte(count), 7}, 640*100*count)) {
			t.Errorf("frame %d of %d is wrong", i, count)
		}
	}
	return clip.Stream
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for start := time.Now(); !happened(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 20*time.Second {
			t.Fatal("never happened:", what)
		}
	}
}

func awaitEnd(t *testing.T, pid int) {
	t.Helper()
	eventually(t, "the child's end", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}

func TestOnlyTheVideoAtFaultFails(t *testing.T) {
	for path, want := range map[string]string{"crash": "SIGSEGV", "freeze": "no progress in 1s", "stall": "stall: decoding stalled", "bad": "not a video"} {
		t.Run(path, func(t *testing.T) {
			s := started(t)
			first := sampleWell(t, s, "good", 1)
			var all sync.WaitGroup
			for count := range 6 {
				all.Go(func() { sampleWell(t, s, "good", count) })
			}
			if _, err := sampler.One(t.Context(), s, path, sampler.Spec{}); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error with %q", err, want)
			}
			all.Wait()
			if replaced := sampleWell(t, s, "good", 1) != first; replaced != (path != "bad") {
				t.Errorf("replaced: %v", replaced)
			} else if replaced {
				awaitEnd(t, first)
			}
		})
	}
}

func TestAChildKilledFromOutsideCostsNoVideo(t *testing.T) {
	s := started(t)
	pid := sampleWell(t, s, "good", 1)
	time.AfterFunc(patience/2, func() { _ = syscall.Kill(pid, syscall.SIGKILL) })
	if sampleWell(t, s, "slow", 2) == pid { // slower than patience, and yet alive
		t.Error("the child was not replaced")
	}
}

func TestCancellingAndFormatErrorsReachTheOtherSide(t *testing.T) {
	s := started(t)
	mark := t.TempDir() + "/cancelled"
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := sampler.One(ctx, s, mark, sampler.Spec{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
	eventually(t, "cancelling in the child", func() bool { _, err := os.Stat(mark); return err == nil })

	refusal := errors.New("too many frames for this model")
	spec := sampler.Spec{Format: func(media.Size, int) (media.Format, error) { return media.Format{}, refusal }}
	if _, err := sampler.One(t.Context(), s, "good", spec); !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
	pid := sampleWell(t, s, "good", 1)
	s.Close()
	awaitEnd(t, pid)
}

func BenchmarkClipThroughThePipe(b *testing.B) {
	s, err := Start([]string{os.Args[0], "child"}, patience)
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	spec := sampler.Spec{Frames: 32, Format: func(media.Size, int) (media.Format, error) {
		return media.Format{Size: media.Size{Width: 1152, Height: 640}}, nil
	}}
	b.SetBytes(32 * 1152 * 640 * 3)
	for b.Loop() {
		if _, err := sampler.One(b.Context(), s, "quick", spec); err != nil {
			b.Fatal(err)
		}
	}
}

func TestEvenAFrozenChildDiesWithItsParent(t *testing.T) {
	t.Parallel()
	parent := exec.Command(os.Args[0], "parent")
	parent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := parent.StdoutPipe()
	if err != nil || parent.Start() != nil {
		t.Fatal("cannot start the parent")
	}
	var pid int
	if _, err := fmt.Fscan(stdout, &pid); err != nil {
		t.Fatal(err)
	}
	if group, _ := syscall.Getpgid(pid); group == parent.Process.Pid {
		t.Error("the child is in its parent's process group, where Ctrl-C would reach it")
	}
	_ = syscall.Kill(pid, syscall.SIGSTOP)
	_ = parent.Process.Kill()
	_ = parent.Wait()
	awaitEnd(t, pid)
}
