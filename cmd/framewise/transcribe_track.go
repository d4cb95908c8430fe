package main

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"framewise/decode"
	"framewise/infer/graph"
	"framewise/media"
)

// soundPiece is what the decoding process sends: the first has the duration, the last an ending.
type soundPiece struct {
	Duration     time.Duration
	Samples      []byte
	End, NoSound bool
	Err          string
}

// pipeSound is the decoding process of a pipedTrack.
func pipeSound(path string, out io.Writer) error {
	signal.Ignore(os.Interrupt, syscall.SIGTERM) // the parent decides when it ends
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(exitError)
	}()
	ctx, encoder := context.Background(), gob.NewEncoder(out)
	track, err := decode.OpenAudio(ctx, path, func() {})
	if err == nil {
		err = encoder.Encode(soundPiece{Duration: track.Duration()})
	}
	for samples := make([]float32, media.SampleRate); err == nil; {
		var n int
		if n, err = track.Read(ctx, samples); err == nil {
			err = encoder.Encode(soundPiece{Samples: graph.View[byte](samples[:n])})
		}
	}
	return encoder.Encode(soundPiece{End: errors.Is(err, io.EOF), NoSound: errors.Is(err, media.ErrNoSound), Err: err.Error()})
}

// pipedTrack is a media.Track that a child process decodes, so that a file that crashes or stalls
// FFmpeg fails alone.
type pipedTrack struct {
	process  *exec.Cmd
	pipe     *os.File
	pieces   *gob.Decoder
	patience time.Duration
	duration time.Duration
	ready    []byte
	err      error
}

// openTrack opens a file's sound. The track fails if decoding makes no progress for patience.
// Errors leave it to the caller to name the file.
func openTrack(ctx context.Context, path string, patience time.Duration) (media.Track, error) {
	return startTrack(exec.CommandContext(ctx, "/proc/self/exe", "transcribe", "--pipe-sound", "--model=none", "--", path), patience)
}

func startTrack(process *exec.Cmd, patience time.Duration) (media.Track, error) {
	pipe, childsEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	process.Stdout = childsEnd
	if _, err = process.StdinPipe(); err == nil { // its end tells the child that the parent is gone
		err = process.Start()
	}
	if err = errors.Join(err, childsEnd.Close()); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the decoding process: %w", err), pipe.Close())
	}
	t := &pipedTrack{process: process, pipe: pipe, pieces: gob.NewDecoder(pipe), patience: patience}
	if err := t.receive(); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *pipedTrack) receive() error {
	var piece soundPiece
	_ = t.pipe.SetReadDeadline(time.Now().Add(t.patience)) // a pipe supports it
	switch err := t.pieces.Decode(&piece); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("decoding its sound made no progress in %v", t.patience)
	case err != nil:
		return errors.New("the decoding process crashed")
	case piece.End:
		return io.EOF
	case piece.NoSound:
		return media.ErrNoSound
	case piece.Err != "":
		return errors.New(piece.Err)
	}
	t.ready, t.duration = piece.Samples, max(t.duration, piece.Duration)
	return nil
}

func (t *pipedTrack) Duration() time.Duration { return t.duration }

func (t *pipedTrack) Read(ctx context.Context, samples []float32) (int, error) {
	to, n := graph.View[byte](samples), 0
	for n < len(to) && t.err == nil {
		if len(t.ready) == 0 {
			t.err = cmp.Or(t.receive(), ctx.Err())
		}
		copied := copy(to[n:], t.ready)
		n, t.ready = n+copied, t.ready[copied:]
	}
	if n > 0 && errors.Is(t.err, io.EOF) {
		return n / 4, nil
	}
	return n / 4, cmp.Or(ctx.Err(), t.err)
}

func (t *pipedTrack) Close() {
	_ = t.process.Process.Kill()
	t.pipe.Close()
	go t.process.Wait() //nolint:errcheck // it was killed, and one stuck in the kernel outlives even that
}
