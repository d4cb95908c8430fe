// Package transcribe turns the speech of many files into transcripts, and resumes a folder of them.
package transcribe

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"framewise/bench"
	"framewise/internal/durable"
	"framewise/internal/fspath"
	"framewise/media"
	"framewise/models/whisper"
	"framewise/report"
)

// A File is one to transcribe, and what became of it.
type File struct {
	Video    string `json:"video"`
	Out      string `json:"out,omitempty"` // where its transcript goes, if anywhere
	Language string `json:"language,omitempty"`
	Skipped  bool   `json:"skipped,omitempty"`
	Error    string `json:"error,omitempty"`

	Name string      `json:"-"` // its path from the folder of videos
	Cues []media.Cue `json:"-"`
}

// Job transcribes files, and notes in each what became of it.
type Job struct {
	Files    []*File
	Folder   string // if set, each file's transcript goes there under its Name, unless it is there already
	Format   string // one of Formats
	Language string // or "" to detect it
	KeepCues bool   // fill in each file's Cues
	ReadBack bool   // and those of the files that are skipped

	Load      func(context.Context) (*whisper.Model, error) // called only if a file needs it
	OpenTrack func(ctx context.Context, path string) (media.Track, error)
	Progress  func(string)
	Failed    func(*File)

	mu    sync.Mutex
	tally Tally
	noted time.Time
}

// Tally counts files by what became of them.
type Tally struct{ Done, Skipped, Failed int }

// progressInterval is the least time between two lines of progress.
const progressInterval = 10 * time.Second

// Run returns an error only for what stops every file.
func (j *Job) Run(ctx context.Context) (_ Tally, err error) {
	j.noted = time.Now()
	if left := j.plan(); len(left) > 0 {
		err = j.transcribeAll(ctx, left)
	}
	return j.tally, err
}

// plan names each file's transcript, and returns the files that need one.
func (j *Job) plan() (left []*File) {
	if j.Folder == "" {
		return j.Files
	}
	owners := map[string]string{}
	for _, f := range j.Files {
		out := filepath.Join(j.Folder, fspath.TrimExt(f.Name)+"."+j.Format)
		if owner, taken := owners[out]; taken {
			j.settle(f, fmt.Errorf("its transcript would have the same name as that of %s", owner))
			continue
		}
		owners[out], f.Out = f.Video, out
		if f.Skipped = fspath.IsFile(out); !f.Skipped {
			left = append(left, f)
			continue
		}
		var err error
		if j.ReadBack {
			f.Cues, f.Language, err = bench.ReadTranscript(out)
		}
		j.settle(f, err)
	}
	return left
}

func (j *Job) transcribeAll(ctx context.Context, files []*File) (err error) {
	model, err := j.Load(ctx)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, model.Close()) }()
	// A few files are read at once, and the next starts while their last windows are still in the batch.
	readers := make(chan struct{}, max(2, model.Concurrency()/8))
	var calls sync.WaitGroup
	for _, f := range files {
		if readers <- struct{}{}; cmp.Or(ctx.Err(), model.Err()) != nil {
			break
		}
		calls.Go(func() {
			read := sync.OnceFunc(func() { <-readers })
			defer read()
			if err := j.transcribe(ctx, model, f, read); err == nil || cmp.Or(ctx.Err(), model.Err()) == nil {
				j.settle(f, err)
			}
		})
	}
	calls.Wait()
	return cmp.Or(ctx.Err(), model.Err())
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

func (j *Job) transcribe(ctx context.Context, model *whisper.Model, f *File, read func()) error {
	// A place that cannot be written should show before hours of work.
	if f.Out != "" {
		dir := filepath.Dir(f.Out)
		if err := cmp.Or(os.MkdirAll(dir, 0o777), unix.Access(dir, unix.W_OK)); err != nil {
			return fmt.Errorf("cannot write to %s: %w", dir, err)
		}
	}
	track, err := j.OpenTrack(ctx, f.Video)
	if err != nil {
		return err
	}
	defer track.Close()
	duration := track.Duration()
	transcript, err := model.Transcribe(ctx, watchedTrack{track, read}, whisper.Request{
		Language: j.Language, Progress: func(reached time.Duration) { j.progress(f, reached, duration) },
	})
	if err != nil {
		return err
	}
	for i, cue := range transcript.Cues {
		transcript.Cues[i].Text = report.Printable(cue.Text)
	}
	if f.Language, f.Cues = transcript.Language, transcript.Cues; !j.KeepCues {
		defer func() { f.Cues = nil }()
	}
	if f.Out == "" {
		return nil
	}
	return durable.ReplaceFile(f.Out, func(w io.Writer) error { return f.Write(w, j.Format) })
}

func (j *Job) progress(f *File, reached, duration time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if time.Since(j.noted) >= progressInterval {
		j.noted = time.Now()
		j.Progress(fmt.Sprintf("%d/%d files; %s: %v of %v", j.tally.Done+j.tally.Skipped+j.tally.Failed, len(j.Files), f.Video, reached.Round(time.Second), max(reached, duration).Round(time.Second)))
	}
}

func (j *Job) settle(f *File, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case err != nil:
		f.Error, f.Out = err.Error(), ""
		j.tally.Failed++
		j.Failed(f)
	case f.Skipped:
		j.tally.Skipped++
	default:
		j.tally.Done++
	}
}
