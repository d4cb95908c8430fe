package main

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"framewise/sampler/profile"
)

// profileCmd measures every combination of its list flags.
type profileCmd struct {
	Videos        []string      `arg:"" help:"Video files, or folders to search for them."`
	Frames        []int         `default:"32,64" help:"Frame counts to try."`
	Size          []frameSize   `default:"display" help:"Frame sizes to try: WxH, or display."`
	Workers       []int         `default:"0" help:"Thread counts to try; 0 is one for each core."`
	Sampling      []string      `default:"centers" help:"Sampling rules to try."`
	Decoder       []string      `default:"cpu" help:"Decoders to try: cpu, nvdec, both."`
	Overlay       bool          `help:"Also draw each frame's time on it."`
	Cold          bool          `default:"true" negatable:"" help:"Drop the videos from the system's file cache before each setting's first pass."`
	Passes        uint          `default:"1" help:"Passes after the first; the fastest is shown."`
	DecodeTimeout time.Duration `default:"60s" help:"Give up on a video when decoding makes no progress for this long."`
	JSON          bool          `help:"Print JSON."`
}

func (*profileCmd) Help() string {
	return `Example:

  framewise profile videos/ --frames 32,64 --size 224x224 --workers 1,4`
}

type profileResult struct {
	Frames   int           `json:"frames"`
	Size     string        `json:"size"`
	Workers  int           `json:"workers"`
	Sampling string        `json:"sampling"`
	Decoder  string        `json:"decoder"`
	First    profile.Pass  `json:"first"`
	Warm     *profile.Pass `json:"warm,omitempty"`
	profile.Verdict
}

func (r profileResult) String() string {
	return fmt.Sprintf("%d frames, %s size, %d workers, %s, %s", r.Frames, r.Size, r.Workers, r.Sampling, r.Decoder)
}

func (c *profileCmd) Run(app *app) error {
	settings := vary([]frameFlags{{decoderFlags: decoderFlags{DecodeTimeout: c.DecodeTimeout}}}, c.Decoder,
		func(f *frameFlags) *string { return &f.Decoder })
	settings = vary(settings, c.Sampling, func(f *frameFlags) *string { return &f.Sampling })
	settings = vary(settings, c.Workers, func(f *frameFlags) *int { return &f.Workers })
	settings = vary(settings, c.Frames, func(f *frameFlags) *int { return &f.Frames })
	for _, flags := range settings {
		if err := flags.checkFrameFlags(); err != nil {
			return err
		}
	}
	if len(settings) == 0 || len(c.Size) == 0 || slices.Contains(c.Frames, 0) {
		return usageErrorf("there is nothing to measure: a list is empty, or --frames has 0")
	}
	var videos []string
	err := videoFiles.find(c.Videos, func(path, _ string) { videos = append(videos, path) })
	if err != nil {
		return err
	}

	var results []profileResult
	failed := map[string]bool{}
	for _, flags := range settings {
		for _, size := range c.Size {
			result, err := c.measure(app, flags, size, videos)
			if err != nil {
				return err
			}
			if result.First.Videos == 0 {
				return errors.New(result.First.Failed[0])
			}
			for _, failure := range result.First.Failed {
				failed[failure] = true
			}
			results = append(results, result)
		}
	}
	if c.JSON {
		err = app.printJSON(map[string]any{"cores": runtime.GOMAXPROCS(0), "ffmpeg": pixelSettings()["ffmpeg"], "results": results})
	} else {
		err = printProfile(app, results)
	}
	if err == nil && len(failed) > 0 {
		list := strings.Join(slices.Sorted(maps.Keys(failed)), "\n  ")
		return statusError{fmt.Errorf("some videos were left out:\n  %s", list), exitSomeFailed}
	}
	return err
}

// vary returns each of the settings with each of the values in one field.
func vary[T any](settings []frameFlags, values []T, field func(*frameFlags) *T) (varied []frameFlags) {
	for _, flags := range settings {
		for _, value := range values {
			*field(&flags) = value
			varied = append(varied, flags)
		}
	}
	return varied
}

func (c *profileCmd) measure(app *app, flags frameFlags, size frameSize, videos []string) (result profileResult, err error) {
	result = profileResult{Frames: flags.Frames, Size: size.String(), Workers: flags.workers(), Sampling: flags.Sampling, Decoder: flags.Decoder}
	fmt.Fprintln(app.stderr, "Measuring", result)
	job := profile.Job{Sampler: flags.pool(), Workers: flags.workers(), Spec: flags.spec(), Videos: videos, Overlay: c.Overlay}
	job.Spec.Format = size.format
	if c.Cold {
		job.Evict()
	}
	if result.First, err = job.Measure(app.ctx); err != nil {
		return result, err
	}
	judged := &result.First
	for range c.Passes {
		pass, err := job.Measure(app.ctx)
		if err != nil {
			return result, err
		}
		if result.Warm == nil || pass.Seconds < result.Warm.Seconds {
			result.Warm, judged = &pass, &pass
		}
	}
	result.Verdict = job.Judge(result.First, *judged, runtime.GOMAXPROCS(0))
	return result, nil
}

func printProfile(app *app, results []profileResult) error {
	table := tabwriter.NewWriter(app.stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	row := func(name string, p profile.Pass) {
		s := p.Stages
		fmt.Fprintf(table, "%s\t%.2f\t%.2f\t%.1f\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f\t%.1f\t%d\t\n", name, p.Seconds, p.VideosPerSecond,
			p.FramesPerSecond, s.Open, s.Seek, s.Decode, s.Convert, s.Resize, s.Overlay, p.DecodedPerKept, p.PeakMemory/1e6)
	}
	for _, result := range results {
		fmt.Fprintln(table, result)
		fmt.Fprintln(table, "pass\tseconds\tvideos/s\tframes/s\topen\tseek\tdecode\tconvert\tresize\toverlay\tdecoded/kept\tpeak MB\t")
		row("first", result.First)
		if result.Warm != nil {
			row("warm", *result.Warm)
		}
		if result.Decoder != "cpu" {
			for _, decoder := range slices.Sorted(maps.Keys(result.First.Decoders)) {
				fmt.Fprintf(table, "Videos decoded by %s: %d\n", decoder, result.First.Decoders[decoder])
			}
		}
		fmt.Fprintf(table, "Bottleneck: %s. %s\n\n", result.Bottleneck, result.Advice)
	}
	fmt.Fprintln(table, "Stage times are seconds, summed over workers.")
	return table.Flush()
}
