package sampler

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"framewise/media"
)

var ample = Budget{Threads: 2, Bytes: 1 << 30, Patience: time.Minute}

func numbers(t *testing.T, video *fakeVideo, spec Spec) (numbers []int) {
	t.Helper()
	clip, err := One(t.Context(), poolOf(ample, map[string]*fakeVideo{"v": video}), "v", spec)
	if err != nil {
		t.Fatal(err)
	}
	for _, frame := range clip.Frames {
		numbers = append(numbers, video.upTo(frame.Time)-1)
	}
	return numbers
}

func TestRules(t *testing.T) {
	thirtieths := func(n int) time.Duration { return (time.Duration(n)*time.Second + 15) / 30 }
	pause := func(n int) time.Duration { return time.Duration(n+n/5*100) * frameLength }
	for _, c := range []struct {
		video fakeVideo
		spec  Spec
		want  []int
	}{
		{fakeVideo{total: 1002}, Spec{Frames: 4}, []int{125, 375, 626, 876}},
		{fakeVideo{total: 1002}, Spec{Frames: 4, Rule: "vrbench"}, []int{125, 375, 626, 876}},
		{fakeVideo{total: 1002}, Spec{Frames: 4, Rule: "lmms-eval"}, []int{0, 333, 667, 1001}},
		{fakeVideo{total: 1002}, Spec{Frames: 4, Rule: "vllm"}, []int{0, 333, 667, 1001}},
		{fakeVideo{total: 1002}, Spec{Frames: 1, Rule: "vllm"}, []int{0}},
		{fakeVideo{total: 1002}, Spec{Frames: 4, Rule: "qwen-vl-utils"}, []int{0, 334, 667, 1001}},
		{fakeVideo{total: 1002}, Spec{Frames: 5, Rule: "qwen-vl-utils"}, []int{0, 334, 667, 1001}},
		{fakeVideo{total: 1002}, Spec{Frames: 4, Rule: "vlmevalkit"}, []int{200, 400, 601, 801}},
		{fakeVideo{total: 1002}, Spec{Frames: 4, Rule: "omnicompass"}, []int{201, 401, 602, 802}},
		// Times on the very border of a frame, at a rate that nanoseconds cannot express.
		{fakeVideo{total: 40, at: thirtieths}, Spec{Frames: 4}, []int{5, 15, 25, 35}},
		{fakeVideo{total: 50, at: thirtieths}, Spec{Frames: 4, Rule: "omnicompass"}, []int{10, 20, 30, 40}},
		// The second and fourth stretches have no keyframe of their own.
		{fakeVideo{total: 400, group: 230}, Spec{Frames: 4, Rule: "keyframes"}, []int{0, 150, 230, 350}},
		{fakeVideo{total: 400, group: 30}, Spec{Frames: 4, Rule: "keyframes"}, []int{60, 150, 240, 360}},
		{fakeVideo{total: 100}, Spec{Frames: 32, FPS: 0.5}, []int{25, 75}},
		{fakeVideo{total: 100}, Spec{Frames: 2, FPS: 10}, []int{25, 75}},
		{fakeVideo{total: 100}, Spec{Frames: 2, FPS: 0.01}, []int{50}},
		{fakeVideo{total: 100}, Spec{}, nil},
		// A frame that stays on screen is given once.
		{fakeVideo{total: 10, at: pause}, Spec{Frames: 4}, []int{4, 9}},
		{fakeVideo{total: 10, at: pause}, Spec{Frames: 11}, []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}},
	} {
		if got := numbers(t, &c.video, c.spec); !slices.Equal(got, c.want) {
			t.Errorf("%+v of %d frames: got %v, want %v", c.spec, c.video.total, got, c.want)
		}
	}
}

func TestEveryRuleGivesEachFrameOfAShortVideoOnce(t *testing.T) {
	for _, rule := range Rules() {
		for total, want := range map[int][]int{1: {0}, 5: {0, 1, 2, 3, 4}} {
			if got := numbers(t, &fakeVideo{total: total, group: 2}, Spec{Frames: 8, Rule: rule}); !slices.Equal(got, want) {
				t.Errorf("%s: got %v, want %v", rule, got, want)
			}
		}
	}
}

func TestRulesRoundAsTheirToolsDo(t *testing.T) {
	data, err := os.ReadFile("testdata/numbers.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		fields := strings.Fields(line)
		if fields[0] == "#" {
			continue
		}
		var row []int
		for _, field := range fields[1:] {
			n, _ := strconv.Atoi(field)
			row = append(row, n)
		}
		if got := numbers(t, &fakeVideo{total: row[0]}, Spec{Frames: len(row) - 1, Rule: fields[0]}); !slices.Equal(got, row[1:]) {
			t.Errorf("%s of %d frames:\n got %v\nwant %v", fields[0], row[0], got, row[1:])
		}
	}
}

func TestImpossibleSpecsAreRefused(t *testing.T) {
	sized := func(width, height int) func(media.Size, int) (media.Format, error) {
		return func(media.Size, int) (media.Format, error) {
			return media.Format{Size: media.Size{Width: width, Height: height}}, nil
		}
	}
	pool := poolOf(ample, map[string]*fakeVideo{"v": {total: 1000}})
	for want, spec := range map[string]Spec{
		"the range is":            {Frames: MaxFrames + 1},
		"frames a second":         {Frames: 1, FPS: -1},
		"unknown sampling rule":   {Frames: 1, Rule: "centres"},
		"out of range":            {Frames: 1, Format: sized(1<<40, 1<<40)},
		"fewer or smaller frames": {Frames: 1000, Format: sized(4000, 4000)},
	} {
		if _, err := One(t.Context(), pool, "v", spec); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
