package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"framewise/bench"
	"framewise/internal/durable"
	"framewise/models"
	"framewise/score"
)

// Judge says how a folder's judgements were made. Its fields are as the Manifest's for the model.
type Judge struct {
	Model         string   `json:"model"`
	Settings      Settings `json:"settings"`
	ModelSettings Settings `json:"model_settings,omitempty"`
	ModelStamp    string   `json:"model_stamp,omitempty"`
}

// changesTo describes how another judge differs, as far as both are known.
func (j *Judge) changesTo(other *Judge) []string {
	lines := durable.Changes(j.Settings, other.Settings, j.Settings, other.Settings)
	if j.ModelSettings != nil && other.ModelSettings != nil {
		lines = append(lines, durable.Changes(j.ModelSettings, other.ModelSettings, j.ModelSettings, other.ModelSettings)...)
	}
	return lines
}

// judgement is one line of judgements.jsonl: one try, with the judge's reply or why there is none.
type judgement struct {
	reply
	Error string `json:"error,omitempty"`
}

func (j judgement) read(rubric *score.Rubric) (float64, error) {
	if j.Error != "" {
		return 0, errors.New(j.Error)
	}
	value, err := rubric.Read(j.response())
	if err != nil && j.Stop == models.CutOff {
		err = fmt.Errorf("%w, and reached --judge-max-tokens", err)
	}
	return value, err
}

// readJudgements takes each reply's first try that has all its marks.
func (r *Results) readJudgements(dir string, judge *Judge) error {
	if r.Judge, r.JudgeFailures = judge, nil; judge == nil {
		return nil
	}
	tries := map[string][]judgement{}
	err := durable.ReadLines(filepath.Join(dir, judgementsFile), func(j judgement) error {
		tries[j.ID] = append(tries[j.ID], j)
		return nil
	})
	for i := range r.Outcomes {
		if o := &r.Outcomes[i]; o.Score.Replied() {
			r.applyJudgement(o, tries[o.ID])
		}
	}
	return err
}

func (r *Results) applyJudgement(o *bench.Outcome, tries []judgement) {
	rubric := r.Protocol.Rubric(o.Item)
	if o.Judgement = (score.Score{Status: score.Unscored}); rubric == nil {
		return
	}
	var err error
	if _, worthJudging := score.ForJudge(o.Reply.Response); worthJudging && len(tries) == 0 {
		o.Judgement.Status = score.Missing
		return
	}
	for _, try := range tries {
		if o.Judgement.Value, err = try.read(rubric); err == nil {
			o.Verdict = try.Response
			break
		}
	}
	if o.Judgement.Status = score.Graded; err != nil {
		o.Judgement.Status, r.JudgeFailures = score.Failed, append(r.JudgeFailures, failureOf(*o.Item, err))
	} else if o.Task == bench.Open && o.Score.Status == score.Unscored {
		o.Score = o.Judgement
		o.Other = o.Judgement
	}
}

// Judging says how to judge a store's replies.
type Judging struct {
	Judge
	Templates  bench.Templates
	Generation models.Generation
	Load       func(context.Context) (models.Model, error)
	Watcher    Watcher
}

// CheckJudge refuses a judge other than the one that has judged some of the folder's replies.
func (s *Store) CheckJudge(judge *Judge) error {
	if s.manifest.Judge == nil {
		return nil
	}
	lines := s.manifest.Judge.changesTo(judge)
	if len(lines) == 0 {
		return nil
	}
	results, err := Read(s.dir, "")
	if err != nil || !slices.ContainsFunc(results.Outcomes, func(o bench.Outcome) bool { return o.Verdict != "" }) {
		return err
	}
	return fmt.Errorf("%s was judged under other settings; restore them, or to judge anew copy the folder without its %s:\n  %s", s.dir, judgementsFile, strings.Join(lines, "\n  "))
}

// Judge has every reply judged that has a rubric and no judgement yet. A failed judgement is stored and is no error.
func (s *Store) Judge(ctx context.Context, job Judging) error {
	results, err := Read(s.dir, "")
	if err != nil {
		return err
	}
	if err := cmp.Or(s.CheckJudge(&job.Judge), results.readJudgements(s.dir, &job.Judge)); err != nil {
		return err
	}
	pending := slices.DeleteFunc(results.Outcomes, func(o bench.Outcome) bool {
		return o.Judgement.Status != score.Missing && o.Judgement.Status != score.Failed
	})
	before := s.manifest.Judge
	if len(pending) == 0 && (before == nil || before.ModelSettings == nil) {
		return s.adopt(&job.Judge)
	} else if len(pending) == 0 && before.ModelStamp == job.ModelStamp {
		return nil
	}
	model, err := job.Load(ctx)
	if err != nil {
		return err
	}
	defer model.Close()
	job.ModelSettings = model.Info().Settings
	if err := s.adopt(&job.Judge); err != nil {
		return err
	}
	job.Watcher.Notice(fmt.Sprintf("Judging %d replies.", len(pending)))
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	log, err := durable.OpenLog[judgement](s.path(judgementsFile), stop)
	if err != nil {
		return err
	}
	job.judge(ctx, stop, model, results.Protocol, pending, log)
	return cmp.Or(log.Close(), context.Cause(ctx))
}

// adopt records the folder's judge. Another one's tries, which have all failed, are dropped.
func (s *Store) adopt(judge *Judge) error {
	if err := s.CheckJudge(judge); err != nil {
		return err
	}
	if before := s.manifest.Judge; before != nil && len(before.changesTo(judge)) > 0 {
		if err := os.Remove(s.path(judgementsFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	s.manifest.Judge = judge
	return s.writeManifest()
}

// judgeBatch is how many replies go to the judge together, and so share the start of their prompt.
const judgeBatch = 8

func (job Judging) judge(ctx context.Context, stop func(error), model models.Model, p *bench.Protocol, pending []bench.Outcome, log *durable.Log[judgement]) {
	verdicts := make(chan models.Response)
	go func() {
		var asking sync.WaitGroup
		room := semaphore.NewWeighted(int64(model.Info().Concurrency/judgeBatch + 2))
		for batch := range slices.Chunk(pending, judgeBatch) {
			if room.Acquire(ctx, 1) != nil {
				break
			}
			asking.Go(func() {
				defer room.Release(1)
				for verdict, err := range model.Generate(ctx, job.requests(p, batch)) {
					if err != nil {
						stop(err)
					} else if verdict.Err == nil || ctx.Err() == nil {
						verdicts <- verdict
					}
				}
			})
		}
		asking.Wait()
		close(verdicts)
	}()
	progress, began, shown := Progress{Total: len(pending)}, time.Now(), time.Now()
	for verdict := range verdicts {
		try := judgement{reply: replyOf(bench.Reply{Response: verdict})}
		if verdict.Err != nil {
			try.Error, progress.Failed = verdict.Err.Error(), progress.Failed+1
		} else {
			progress.Answers++
		}
		if log.Add(try); time.Since(shown) >= tickInterval {
			progress.Model, progress.Answering, progress.PeakMemory, shown = model.Usage(), time.Since(began), peakMemory(), time.Now()
			job.Watcher.Progress(progress)
		}
	}
}

func (job Judging) requests(p *bench.Protocol, batch []bench.Outcome) []models.Request {
	requests := make([]models.Request, len(batch))
	for i, o := range batch {
		text, _ := score.ForJudge(o.Reply.Response)
		requests[i] = models.Request{ID: o.ID, Parts: []models.Part{{Text: p.JudgePrompt(job.Templates, o.Item, text)}}, Generation: job.Generation}
	}
	return requests
}
