package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"framewise/internal/testmodel"
	"framewise/models/whisper"
)

type whisperResult struct {
	Logits distance `json:"logits"`
	// RealTime is the seconds of sound transcribed in a second, at the size of large-v3-turbo. Its
	// weights are made up, so its windows do not have the tokens, or the retries, of real speech.
	RealTime float64 `json:"real_time"`
}

// compareWhisper measures a small checkpoint on the GPU against the CPU, and times a full-size
// one, unless this is a rehearsal.
func compareWhisper(rehearsal bool) (result whisperResult, err error) {
	got, want := map[string][]choice{}, map[string][]choice{}
	for device, answers := range map[string]map[string][]choice{"cuda:0": got, "cpu": want} {
		var start int32 // the first token of every window
		retried := map[time.Duration]bool{}
		_, err := transcribeBeeps(testmodel.SmallWhisper(), device, 1, 5*time.Minute, func(window time.Duration, input int32, logits []float32) {
			if start == 0 {
				start = input
			}
			id := fmt.Sprint(window)
			if retried[window] = retried[window] || input == start && answers[id] != nil; retried[window] {
				return
			}
			if n := len(answers[id]); n > 0 {
				answers[id][n-1].token = input
			}
			answers[id] = append(answers[id], choice{logits: logits})
		})
		if err != nil {
			return result, fmt.Errorf("%s: %w", device, err)
		}
	}
	if result.Logits = measure(got, want); rehearsal {
		return result, nil
	}

	const tracks, length = 8, 10 * time.Minute
	large := testmodel.LargeWhisper(4)
	large.Positions = 128 // about the tokens of a window of speech
	elapsed, err := transcribeBeeps(large, "cuda:0", tracks, length, nil)
	result.RealTime = (tracks * length).Seconds() / max(elapsed, 1).Seconds()
	return result, err
}

func transcribeBeeps(size testmodel.Whisper, device string, tracks int, length time.Duration, observe whisper.Observer) (time.Duration, error) {
	dir, err := os.MkdirTemp("", "whisper")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if err := size.Write(dir, true); err != nil {
		return 0, err
	}
	model, err := whisper.Open(context.Background(), whisper.Options{Dir: dir, Device: device, Observe: observe})
	if err != nil {
		return 0, err
	}
	var calls errgroup.Group
	samples, began := testmodel.Beeps(0, length), time.Now()
	for range tracks {
		calls.Go(func() error {
			track := testmodel.Track(samples)
			_, err := model.Transcribe(context.Background(), &track, whisper.Request{})
			return err
		})
	}
	err = calls.Wait()
	return time.Since(began), errors.Join(err, model.Close())
}
