package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"framewise/hub"
	"framewise/internal/durable"
	"framewise/media"
	"framewise/models/whisper"
	"framewise/report"
)

type transcribeCmd struct {
	Videos        []string      `arg:"" name:"video-or-folder" help:"Video or audio files, or folders of them."`
	Model         string        `required:"" placeholder:"NAME" help:"A Whisper checkpoint: a Hugging Face name, optionally with @revision, or a folder."`
	Language      string        `placeholder:"CODE" help:"The language spoken, such as de (default: detect it)."`
	Out           string        `placeholder:"PATH" help:"A folder for the transcripts; or for one video, a file ending in .srt, .vtt or .json."`
	Format        string        `placeholder:"srt" help:"srt, vtt or json (default: that of --out, or srt)."`
	Device        string        `default:"auto" help:"auto, cpu, cuda, or chosen GPUs as in cuda:0,1."`
	DecodeTimeout time.Duration `default:"60s" help:"Give up on a file when decoding makes no progress for this long."`
	JSON          bool          `help:"Print the cues as one JSON object."`
}

func (*transcribeCmd) Help() string {
	return `With --out DIR, each file's transcript is named after its path within the folder given. Run it again to do only the files that have none.

Examples:

	framewise transcribe film.mp4 --model openai/whisper-large-v3-turbo > film.srt
	framewise transcribe videos --model openai/whisper-large-v3-turbo --out transcripts`
}

// fetchWhisper finds a checkpoint, and downloads its weights only if its small files are Whisper's.
func fetchWhisper(app *app, name string) (hub.Snapshot, error) {
	client := hub.New()
	client.Progress = app.stderr
	small, err := locate(app.ctx, name, client.Processor)
	if err != nil {
		return small, err
	}
	if err := whisper.Check(small.Dir); err != nil {
		return small, fmt.Errorf("%s: %w", name, err)
	}
	return locate(app.ctx, name, client.Model)
}

func (c *transcribeCmd) single() bool { return len(c.Videos) == 1 && !isFolder(c.Videos[0]) }

// outFormat is the format that --out names, if it is a file.
func (c *transcribeCmd) outFormat() string {
	if format := strings.TrimPrefix(strings.ToLower(filepath.Ext(c.Out)), "."); slices.Contains(cueFormats, format) && !isFolder(c.Out) {
		return format
	}
	return ""
}

func (c *transcribeCmd) checkFlags() error {
	switch c.Format = cmp.Or(c.Format, c.outFormat(), "srt"); {
	case c.Model == "":
		return usageErrorf("--model is empty")
	case !deviceName.MatchString(c.Device):
		return usageErrorf("unknown device %q: choose auto, cpu, cuda, or GPUs as in cuda:0,1", c.Device)
	case !slices.Contains(cueFormats, c.Format):
		return usageErrorf("unknown format %q: choose srt, vtt or json", c.Format)
	case c.Format != cmp.Or(c.outFormat(), c.Format):
		return usageErrorf("--format %s disagrees with --out %s", c.Format, c.Out)
	case !c.single() && (c.outFormat() != "" || c.Out == "" && !c.JSON):
		return usageErrorf("several files need a folder for their transcripts: add --out DIR")
	case c.DecodeTimeout < 100*time.Millisecond:
		return usageErrorf("--decode-timeout must be at least 100ms")
	}
	return nil
}

func (c *transcribeCmd) Run(app *app) error {
	if err := c.checkFlags(); err != nil {
		return err
	}
	files, err := findSpeechFiles(c.Videos)
	if err != nil {
		return err
	}
	if c.single() {
		// A wrong name should not cost a download.
		if _, err := os.Stat(c.Videos[0]); err != nil {
			return err
		}
	}
	snapshot, err := fetchWhisper(app, c.Model)
	if err != nil {
		return err
	}
	if c.Out != "" && c.outFormat() == "" {
		if err := claimFolder(app, c.Out, c.Model, snapshot); err != nil {
			return err
		}
	}
	job := &transcribeJob{transcribeCmd: c, app: app, files: files, noted: time.Now()}
	if left := job.plan(); len(left) > 0 {
		if err := job.transcribeAll(snapshot.Dir, left); err != nil {
			return err
		}
	}
	return job.print()
}

// progressInterval is the least time between two lines of progress.
const progressInterval = 10 * time.Second

type transcribeJob struct {
	*transcribeCmd
	app   *app
	files []*speechFile

	mu                    sync.Mutex
	done, skipped, failed int
	noted                 time.Time
}

// plan names each file's transcript, and returns the files that need one.
func (j *transcribeJob) plan() (left []*speechFile) {
	if j.Out == "" || j.outFormat() != "" {
		j.files[0].Out = j.Out
		return j.files
	}
	owners := map[string]string{}
	for _, f := range j.files {
		out := filepath.Join(j.Out, f.name+"."+j.Format)
		if owner, taken := owners[out]; taken {
			j.settle(f, fmt.Errorf("its transcript would have the same name as that of %s", owner))
			continue
		}
		owners[out], f.Out = f.Video, out
		if info, err := os.Stat(out); err != nil || info.IsDir() {
			left = append(left, f)
		} else if f.Skipped = true; j.JSON {
			j.settle(f, f.readBack(j.Format))
		} else {
			j.settle(f, nil)
		}
	}
	return left
}

func (j *transcribeJob) transcribeAll(dir string, files []*speechFile) (err error) {
	model, err := whisper.Open(j.app.ctx, whisper.Options{Dir: dir, Device: j.Device})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, model.Close()) }()
	if err := model.CheckLanguage(j.Language); err != nil {
		return usageErrorf("--language: %w", err)
	}
	// A few files are read at once, and the next starts while their last windows are still in the batch.
	readers := make(chan struct{}, max(2, model.Concurrency()/8))
	var calls sync.WaitGroup
	for _, f := range files {
		if readers <- struct{}{}; cmp.Or(j.app.ctx.Err(), model.Err()) != nil {
			break
		}
		calls.Go(func() {
			read := sync.OnceFunc(func() { <-readers })
			defer read()
			if err := j.transcribe(model, f, read); err == nil || cmp.Or(j.app.ctx.Err(), model.Err()) == nil {
				j.settle(f, err)
			}
		})
	}
	calls.Wait()
	return cmp.Or(j.app.ctx.Err(), model.Err())
}

// watchedTrack calls read when there is no more of it.
type watchedTrack struct {
	media.Track
	read func()
}

func (t watchedTrack) Read(ctx context.Context, samples []float32) (int, error) {
	n, err := t.Track.Read(ctx, samples)
	if err != nil {
		t.read()
	}
	return n, err
}

func (j *transcribeJob) transcribe(model *whisper.Model, f *speechFile, read func()) error {
	// A place that cannot be written should show before hours of work.
	if f.Out != "" {
		dir := filepath.Dir(f.Out)
		if err := cmp.Or(os.MkdirAll(dir, 0o777), unix.Access(dir, unix.W_OK)); err != nil {
			return fmt.Errorf("cannot write to %s: %w", dir, err)
		}
	}
	track, err := trackOpener(j.DecodeTimeout)(j.app.ctx, f.Video)
	if err != nil {
		return err
	}
	defer track.Close()
	duration := track.Duration()
	transcript, err := model.Transcribe(j.app.ctx, watchedTrack{track, read}, whisper.Request{
		Language: j.Language, Progress: func(reached time.Duration) { j.progress(f, reached, duration) },
	})
	if err != nil {
		return err
	}
	for i, cue := range transcript.Cues {
		transcript.Cues[i].Text = report.Printable(cue.Text)
	}
	if f.Language = transcript.Language; j.JSON || j.single() {
		f.cues = transcript.Cues
	}
	if f.Out == "" {
		return nil
	}
	return durable.ReplaceFile(f.Out, func(w io.Writer) error { return writeTranscript(w, j.Format, transcript) })
}

func (j *transcribeJob) progress(f *speechFile, reached, duration time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if time.Since(j.noted) >= progressInterval {
		j.noted = time.Now()
		j.app.note(fmt.Sprintf("%d/%d files; %s: %v of %v", j.done+j.skipped+j.failed, len(j.files), f.Video, reached.Round(time.Second), max(reached, duration).Round(time.Second)))
	}
}

func (j *transcribeJob) settle(f *speechFile, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case err != nil:
		if f.Error, f.Out, j.failed = err.Error(), "", j.failed+1; !j.single() {
			j.app.note(fmt.Sprintf("%s: %v", f.Video, err))
		}
	case f.Skipped:
		j.skipped++
	default:
		j.done++
	}
}

func (j *transcribeJob) print() (err error) {
	first := j.files[0]
	if j.single() && first.Error != "" {
		return errors.New(first.Video + ": " + first.Error)
	}
	if j.single() && !first.Skipped {
		j.app.note(fmt.Sprintf("%s: %d cues; language: %s", first.Video, len(first.cues), cmp.Or(first.Language, "none, as no speech was heard")))
	} else {
		j.app.note(fmt.Sprintf("%d transcribed, %d already done, %d failed", j.done, j.skipped, j.failed))
	}
	transcript := whisper.Transcript{Cues: first.cues, Language: first.Language}
	switch {
	case j.JSON && j.single():
		err = writeTranscript(j.app.stdout, "json", transcript)
	case j.JSON:
		result := jsonTranscript{Cues: []jsonCue{}, Files: j.files}
		for _, f := range j.files {
			result.add(f.Video, f.cues)
		}
		err = j.app.printJSON(result)
	case j.Out == "":
		err = writeTranscript(j.app.stdout, j.Format, transcript)
	}
	if err == nil && j.failed > 0 {
		return statusError{fmt.Errorf("%d of %d files failed", j.failed, len(j.files)), exitSomeFailed}
	}
	return err
}
