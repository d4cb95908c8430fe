package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"framewise/bench"
	"framewise/media"
	"framewise/models"
	"framewise/run"
)

// A video takes its questions along a run's own path, up to the model's tokenizer.
type video struct {
	*Job
	items              []bench.Item
	path               string
	problems, warnings []Problem
	listed             map[[2]string]bool // each cause with each of its questions
	tallies            []tally            // by variant
}

func (v *video) check(ctx context.Context) {
	var files bench.Attachments
	v.tallies, v.listed = make([]tally, len(v.Variants)), map[[2]string]bool{}
	for i, scene := range v.stage(ctx) {
		variant := v.Variants[i]
		if scene.Err == nil && scene.Clip != nil {
			v.doubt(scene.Clip)
			scene.Err = v.draw(variant.View.Timestamps, scene.Clip)
		}
		if scene.Err != nil {
			kind, remedy := v.diagnose(scene.Err)
			v.add(&v.problems, kind, scene.Err.Error(), remedy, v.items...)
		}
		v.tallies[i].Coverage = v.cover(ctx, variant.View.Picking, scene.Clip)
		var requests []models.Request
		for _, item := range v.items {
			request := variant.Prompter.Request(&item, scene.Part, v.Model.Info(), &files)
			if request.Generation = v.Generation; request.Err != nil {
				v.add(&v.problems, Attachment, request.Err.Error(), attachmentRemedy(variant.Prompter.Settings), item)
			} else if scene.Err == nil {
				requests = append(requests, request.Request)
			}
		}
		for response := range v.Model.Generate(ctx, requests) {
			v.tallies[i].prompts = append(v.tallies[i].prompts, response)
		}
	}
}

// stage returns a scene for each variant, with nothing drawn on it.
func (v *video) stage(ctx context.Context) []run.Scene {
	views := make([]run.View, len(v.Variants))
	for i, variant := range v.Variants {
		views[i] = variant.View
		if _, standIn := v.Model.(anyModel); standIn { // whether there is any sound is all that can be known
			views[i].MaxSound = time.Second
		}
		if t := &views[i].Timestamps; t.Draws() {
			t.Mode = map[models.TimeMode]models.TimeMode{models.Drawn: models.Untimed, models.Both: models.Text}[t.Mode]
		}
	}
	prompter := v.Variants[0].Prompter
	path, lost := prompter.FindVideo(v.items[0].Video)
	v.path = path
	scenes, _ := run.Stage(ctx, sketcher{v.Sampler, v.Decode}, v.Model, run.Source{Video: path, Sound: prompter.SoundOf(path)}, views...)
	for i := range scenes {
		if scenes[i].Err != nil {
			scenes[i].Err = cmp.Or(lost, scenes[i].Err)
		}
	}
	return scenes
}

// draw tries the last frame's time, which is the longest.
func (v *video) draw(t models.Timestamps, clip *media.Clip) error {
	if !t.Draws() {
		return nil
	}
	last := clip.Frames[len(clip.Frames)-1]
	if _, err := t.Stamp.Overlay(&media.Picture{Size: last.Size, RGB: make([]byte, 3*last.Width*last.Height)}, t.Caption(clip, last)); err != nil {
		return fmt.Errorf("%s: %w: lower --drawn-size", v.path, err)
	}
	return nil
}

// diagnose goes by the error's words, which are all that comes back from the decoding process.
func (v *video) diagnose(err error) (_ Kind, remedy string) {
	_, absent := os.Stat(v.path)
	switch cause := strings.ReplaceAll(err.Error(), v.path, ""); {
	case errors.Is(absent, fs.ErrNotExist):
		return MissingVideo, fmt.Sprintf("download or unpack it, or name the videos' folder with --videos: their paths now start from %q", v.Variants[0].Prompter.VideoDir())
	case strings.Contains(cause, " --"):
		return Settings, "change the flags that are named"
	case strings.Contains(cause, media.ErrNoSound.Error()):
		return NoSound, "download a copy that has its sound, or ask without: --audio off"
	}
	return BadVideo, "download or unpack it again"
}

// doubt warns of a video that opens, but may not be the one meant.
func (v *video) doubt(clip *media.Clip) {
	const leastShare, rounding = 0.9, 1
	stated := v.items[0].Duration
	if lasts := clip.Duration.Seconds(); lasts < leastShare*stated-rounding {
		v.add(&v.warnings, ShortVideo, fmt.Sprintf("%s lasts %.1f s, and the benchmark says %.1f s", v.path, lasts, stated), "download it again if it is cut off", v.items...)
	} else if late := slices.DeleteFunc(slices.Clone(v.items), func(item bench.Item) bool { return item.Span[0] <= lasts+rounding }); len(late) > 0 {
		v.add(&v.warnings, ShortVideo, fmt.Sprintf("%s lasts %.1f s, and the span of %s starts at %.1f s", v.path, lasts, late[0].ID, late[0].Span[0]), "download it again if it is cut off", late...)
	}
	if slices.ContainsFunc(clip.Frames, func(frame media.Frame) bool { return frame.Substitute }) {
		v.add(&v.warnings, DamagedVideo, v.path+" has damaged frames, which their neighbours would replace", "download it again", v.items...)
	}
}

// add lists a cause once, with all the questions that it has in any variant.
func (v *video) add(list *[]Problem, kind Kind, cause, remedy string, items ...bench.Item) {
	i := slices.IndexFunc(*list, func(p Problem) bool { return p.Cause == cause })
	if i < 0 {
		i, *list = len(*list), append(*list, Problem{Kind: kind, Cause: cause, Remedy: remedy, Video: v.items[0].Video})
	}
	for _, item := range items {
		if key := [2]string{cause, item.ID}; !v.listed[key] {
			v.listed[key], (*list)[i].Questions = true, append((*list)[i].Questions, item.ID)
		}
	}
}

// cover counts the questions whose evidence a clip shows, or with no clip would by the stated duration.
func (v *video) cover(ctx context.Context, picking run.Picking, clip *media.Clip) (c Coverage) {
	const longest = 1e7 // seconds, far below what overflows
	estimated := clip == nil && picking.Frames > 0
	if stated := v.items[0].Duration; estimated && stated > 0 && stated < longest {
		clip, _ = estimate(ctx, picking, stated) // without it, the coverage is unknown
	}
	var times []float64
	if clip != nil {
		for _, frame := range clip.Frames { // as a run records them
			times = append(times, float64(frame.Time.Round(time.Microsecond).Microseconds())/1e6)
		}
	}
	for _, item := range v.items {
		switch evidence := item.Evidence(); {
		case len(evidence) == 0:
		case estimated && clip == nil:
			c.Unknown++
		case evidence.Seen(times):
			c.Seen++
			fallthrough
		default:
			c.N++
		}
	}
	if estimated {
		c.Estimated = c.N
	}
	return c
}

func attachmentRemedy(s bench.Settings) string {
	const ofQuestion = "unpack or download the file again, or correct its path in the question"
	if s["transcripts"] == "" && s["descriptions"] == "" {
		return ofQuestion
	}
	return "run transcribe or describe again for a missing transcript or description, after deleting a bad one; otherwise " + ofQuestion
}
