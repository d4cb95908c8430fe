package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"runtime"
	"text/tabwriter"

	"golang.org/x/sync/errgroup"

	"framewise/media"
	"framewise/sampler"
)

// sampleCmd decodes in its own process: with one video there is no other to protect, and a stalled
// decoder ends with the command.
type sampleCmd struct {
	Video string    `arg:"" help:"A video file."`
	Out   string    `placeholder:"DIR" help:"Write the frames to this folder as PNG."`
	Sheet string    `placeholder:"FILE" help:"Write a contact sheet of the frames to this PNG file."`
	Size  frameSize `placeholder:"WxH" help:"Resize the frames (default: as a player shows them)."`
	JSON  bool      `help:"Print JSON."`
	frameFlags
}

func (*sampleCmd) Help() string {
	return `Examples:

  framewise sample talk.mp4 --frames 16 --sheet sheet.png
  framewise sample talk.mp4 --size 448x252 --out frames --json`
}

type sampleResult struct {
	Duration float64        `json:"duration"`
	Stream   int            `json:"stream"`
	Decoder  string         `json:"decoder"`
	Cached   bool           `json:"cached"`
	Asked    int            `json:"asked"`
	Frames   []sampledFrame `json:"frames"`
}

type sampledFrame struct {
	Time       float64 `json:"time"`
	Wanted     float64 `json:"wanted"`
	Width      int     `json:"width"`
	Height     int     `json:"height"`
	SHA256     string  `json:"sha256"`
	File       string  `json:"file,omitempty"`
	Substitute bool    `json:"substitute,omitempty"`
}

func (c *sampleCmd) Run(app *app) error {
	if err := c.checkFrameFlags(); err != nil {
		return err
	}
	if c.Sheet != "" && c.Frames == 0 {
		return usageErrorf("--sheet needs at least one frame")
	}
	frames, err := c.withCache(app, c.pool())
	if err != nil {
		return err
	}
	spec := c.spec()
	spec.Format = c.Size.format
	clip, err := sampler.One(app.ctx, frames, c.Video, spec)
	if err != nil {
		return err
	}
	result, err := c.export(app, clip)
	if err != nil {
		return err
	}
	if c.JSON {
		return app.printJSON(result)
	}
	return result.print(app, clip)
}

// export hashes the frames, and writes the files that were asked for.
func (c *sampleCmd) export(app *app, clip *media.Clip) (*sampleResult, error) {
	result := &sampleResult{
		Duration: clip.Duration.Seconds(), Stream: clip.Stream, Decoder: clip.Decoder, Cached: clip.Cached,
		Asked: clip.Asked, Frames: make([]sampledFrame, len(clip.Frames)),
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	if c.Sheet != "" {
		group.Go(func() error { return writePNG(c.Sheet, media.ContactSheet(clip.Frames)) })
	}
	for i, frame := range clip.Frames {
		group.Go(func() error {
			listed := &result.Frames[i]
			*listed = sampledFrame{
				Time: frame.Time.Seconds(), Wanted: frame.Wanted.Seconds(), Width: frame.Width, Height: frame.Height,
				SHA256: fmt.Sprintf("%x", sha256.Sum256(frame.RGB)), Substitute: frame.Substitute,
			}
			if err := app.ctx.Err(); err != nil || c.Out == "" {
				return err
			}
			listed.File = filepath.Join(c.Out, fmt.Sprintf("frame_%05d.png", i))
			return writePNG(listed.File, frame.Picture)
		})
	}
	if err := group.Wait(); err != nil || c.Out == "" {
		return result, err
	}
	if _, err := os.Stat(filepath.Join(c.Out, fmt.Sprintf("frame_%05d.png", len(clip.Frames)))); err == nil {
		fmt.Fprintf(app.stderr, "framewise: %s also holds frames from an earlier, larger sample\n", c.Out)
	}
	return result, nil
}

func writePNG(path string, picture *media.Picture) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	return errors.Join(encoder.Encode(file, picture.Image()), file.Close())
}

func (r *sampleResult) print(app *app, clip *media.Clip) error {
	table := tabwriter.NewWriter(app.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "frame\ttime\tsize\tsha256")
	for i, frame := range clip.Frames {
		fmt.Fprintf(table, "%d\t%s\t%v\t%.16s", i, media.Clock(frame.Time), frame.Size, r.Frames[i].SHA256)
		if frame.Substitute {
			fmt.Fprintf(table, "\tfor a damaged frame at %s", media.Clock(frame.Wanted))
		}
		fmt.Fprintln(table)
	}
	fmt.Fprintf(table, "%d of %d frames from stream %d, which lasts %s", len(r.Frames), r.Asked, r.Stream, media.Clock(clip.Duration))
	if r.Cached {
		fmt.Fprint(table, "; from the cache")
	} else if r.Decoder != "" {
		fmt.Fprintf(table, "; decoder: %s", r.Decoder)
	}
	fmt.Fprintln(table)
	return table.Flush()
}
