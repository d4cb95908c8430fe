package check

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"framewise/bench"
	"framewise/models"
	"framewise/run"
	"framewise/sampler"
)

// Job is a run or an ablation to check.
type Job struct {
	Items    []bench.Item
	Variants []Variant
	Sampler  sampler.Sampler
	Decode   bool // the sampled frames too
	// Model, if there is one, only counts or refuses prompts. Room is the tokens that it has for one and its answer.
	Model      models.Model
	Room       int
	Generation models.Generation
}

// Variant is one way to ask the questions.
type Variant struct {
	Name     string
	Prompter *bench.Prompter
	View     run.View
}

// Check adds what the job's files, frames and prompts show.
func (r *Report) Check(ctx context.Context, job Job) error {
	if job.Model == nil {
		job.Model = anyModel{hears: slices.ContainsFunc(job.Variants, func(v Variant) bool { return v.View.Hearing == bench.Required })}
	}
	groups := bench.ByVideo(job.Items)
	r.Questions, r.Videos = len(job.Items), len(groups)
	videos := make([]video, len(groups))
	var group errgroup.Group
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, items := range groups {
		group.Go(func() error {
			if videos[i] = (video{Job: &job, items: items}); ctx.Err() == nil {
				videos[i].check(ctx)
			}
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	totals := make([]tally, len(job.Variants))
	for _, v := range videos {
		r.Problems, r.Warnings = append(r.Problems, v.problems...), append(r.Warnings, v.warnings...)
		for i, t := range v.tallies {
			totals[i].add(t)
		}
	}
	for i, variant := range job.Variants {
		o := Outlook{Name: variant.Name, Frames: variant.View.Frames, Sampling: variant.View.Rule}
		if c := totals[i].Coverage; c.N+c.Unknown > 0 {
			c.Percent = 100 * float64(c.Seen) / float64(max(1, c.N))
			o.Coverage = &c
		}
		o.Prompts = r.checkLengths(job, variant.Name, totals[i].prompts)
		r.Variants = append(r.Variants, o)
	}
	return nil
}

// A tally is of one variant.
type tally struct {
	Coverage
	prompts []models.Response
}

func (t *tally) add(other tally) {
	t.Seen, t.N, t.Estimated, t.Unknown = t.Seen+other.Seen, t.N+other.N, t.Estimated+other.Estimated, t.Unknown+other.Unknown
	t.prompts = append(t.prompts, other.prompts...)
}

// checkLengths tells of the refused prompts by the longest of them.
func (r *Report) checkLengths(job Job, variant string, prompts []models.Response) *Lengths {
	if len(prompts) == 0 {
		return nil
	}
	slices.SortStableFunc(prompts, func(a, b models.Response) int { return cmp.Compare(b.PromptTokens, a.PromptTokens) })
	l := &Lengths{Median: prompts[len(prompts)/2].PromptTokens, Longest: prompts[0].PromptTokens, N: len(prompts)}
	var refused, tight []string
	var example string
	for _, p := range prompts {
		if l.Total += p.PromptTokens; p.Err != nil {
			refused, example = append(refused, p.ID), cmp.Or(example, p.ID+": "+p.Err.Error())
		} else if p.PromptTokens > job.Room-job.Generation.MaxTokens {
			tight = append(tight, p.ID)
		}
	}
	if variant != "" {
		variant += ": "
	}
	const remedy = "show less: lower --frames, --max-pixels or --max-audio, or leave out subtitles or a summary"
	if refused != nil {
		cause := fmt.Sprintf("%s%d prompts would be refused, such as %s", variant, len(refused), example)
		r.Problems = append(r.Problems, Problem{Kind: Prompt, Cause: cause, Remedy: remedy, Questions: refused})
	}
	if tight != nil {
		cause := fmt.Sprintf("%s%d prompts leave less than --max-tokens %d of the %d tokens that there is room for, so a long answer would end early",
			variant, len(tight), job.Generation.MaxTokens, job.Room)
		r.Warnings = append(r.Warnings, Problem{Kind: Prompt, Cause: cause, Remedy: remedy, Questions: tight})
	}
	return l
}
