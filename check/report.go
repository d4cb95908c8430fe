// Package check finds what would go wrong in a run, without decoding its frames or loading its model.
package check

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// Report is all that was found, in the form that --json prints.
type Report struct {
	// Setup has the libraries, devices, disks and models, each in a line for people to read.
	Setup     []Fact    `json:"setup"`
	Questions int       `json:"questions,omitempty"`
	Videos    int       `json:"videos,omitempty"`
	Variants  []Outlook `json:"variants,omitempty"`
	Problems  []Problem `json:"problems"`
	// Warnings fail nothing.
	Warnings []Problem `json:"warnings"`
}

// Fact is one thing about the machine or a model.
type Fact struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Problem is something to mend.
type Problem struct {
	Kind   Kind   `json:"kind"`
	Cause  string `json:"cause"`
	Remedy string `json:"remedy"`
	Video  string `json:"video,omitempty"`
	// Questions are the ids of those that it concerns. With none, it concerns the whole run.
	Questions []string `json:"questions,omitempty"`
}

// Kind is a group of problems that have one remedy.
type Kind string

// The kinds.
const (
	Library      Kind = "library"
	Device       Kind = "device"
	Disk         Kind = "disk"
	Model        Kind = "model"
	Settings     Kind = "settings"
	MissingVideo Kind = "missing_video"
	BadVideo     Kind = "unreadable_video"
	ShortVideo   Kind = "short_video"
	DamagedVideo Kind = "damaged_frames"
	NoSound      Kind = "no_sound"
	Attachment   Kind = "image_or_text"
	Prompt       Kind = "prompt"
)

// Outlook is what one way of asking would show the model.
type Outlook struct {
	Name     string    `json:"name,omitempty"`
	Frames   int       `json:"frames"`
	Sampling string    `json:"sampling"`
	Coverage *Coverage `json:"evidence,omitempty"`
	Prompts  *Lengths  `json:"prompt_tokens,omitempty"`
}

// Coverage is the share of questions for which a sampled frame would fall inside the evidence.
type Coverage struct {
	Percent float64 `json:"coverage"`
	Seen    int     `json:"seen"`
	N       int     `json:"n"`
	// Estimated of the N have no readable video, and go by its stated duration. Unknown have neither.
	Estimated int `json:"estimated"`
	Unknown   int `json:"unknown"`
}

// Lengths are those of the prompts whose files can be read, in tokens.
type Lengths struct {
	Median  int `json:"median"`
	Longest int `json:"longest"`
	Total   int `json:"total"`
	N       int `json:"n"`
}

// Note adds a fact.
func (r *Report) Note(name, format string, args ...any) {
	r.Setup = append(r.Setup, Fact{name, fmt.Sprintf(format, args...)})
}

// Stop adds a problem that would stop a run, if there is an error, and reports whether there is.
func (r *Report) Stop(kind Kind, err error, remedy string) bool {
	if err != nil {
		r.Problems = append(r.Problems, Problem{Kind: kind, Cause: err.Error(), Remedy: remedy})
	}
	return err != nil
}

// Stopped reports whether any problem concerns the whole run.
func (r *Report) Stopped() bool {
	return slices.ContainsFunc(r.Problems, func(p Problem) bool { return p.Questions == nil })
}

// Failing counts the questions that would fail in any variant.
func (r *Report) Failing() int {
	ids := map[string]bool{}
	for _, p := range r.Problems {
		for _, id := range p.Questions {
			ids[id] = true
		}
	}
	return len(ids)
}

// Text is the report for a terminal. It quotes names of files as they are.
func (r *Report) Text() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, fact := range r.Setup {
		fmt.Fprintf(w, "%s\t%s\n", fact.Name, oneLine(fact.Value))
	}
	if r.Questions > 0 {
		fmt.Fprintf(w, "questions\t%d, on %d videos\n", r.Questions, r.Videos)
	}
	r.writeOutlooks(w)
	w.Flush()
	r.writeProblems(&text, "Warning", r.Warnings)
	if r.writeProblems(&text, "Problem", r.Problems); len(r.Problems) == 0 {
		text.WriteString("\nNo problem found.\n")
	}
	return text.String()
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func (r *Report) writeOutlooks(w io.Writer) {
	var coverages, lengths string
	var estimated, unknown int
	for _, o := range r.Variants {
		name := cmp.Or(o.Name, fmt.Sprintf("%d frames, %s", o.Frames, o.Sampling))
		if c := o.Coverage; c != nil {
			if estimated, unknown = max(estimated, c.Estimated), max(unknown, c.Unknown); c.N > 0 {
				coverages += fmt.Sprintf("  %s\t%5.1f%%\t%d of %d\n", name, c.Percent, c.Seen, c.N)
			}
		}
		if l := o.Prompts; l != nil {
			lengths += fmt.Sprintf("  %s\tmedian %d\tlongest %d\t%d in %d prompts\n", name, l.Median, l.Longest, l.Total, l.N)
		}
	}
	if coverages != "" || unknown > 0 {
		fmt.Fprint(w, "\nEvidence coverage: the questions with evidence times that would have a frame inside the evidence\n", coverages)
	}
	if estimated > 0 {
		fmt.Fprintf(w, "  Estimated for %d questions whose videos cannot be used, from their stated durations at %d frames a second.\n", estimated, assumedRate)
	}
	if unknown > 0 {
		fmt.Fprintf(w, "  Unknown for %d questions whose videos cannot be used and have no stated duration.\n", unknown)
	}
	if lengths != "" {
		fmt.Fprint(w, "\nPrompt tokens\n", lengths)
	}
}

// writeProblems lists every cause under its remedy, but only a few of a benchmark that has no videos at all.
func (r *Report) writeProblems(w io.Writer, title string, problems []Problem) {
	const few = 3
	for problems = slices.Clone(problems); len(problems) > 0; {
		first := problems[0]
		var causes []string
		problems = slices.DeleteFunc(problems, func(p Problem) bool {
			alike := p.Kind == first.Kind && p.Remedy == first.Remedy
			if alike {
				causes = append(causes, oneLine(p.Cause))
			}
			return alike
		})
		fmt.Fprintf(w, "\n%s: %s (%d)\n", title, strings.ReplaceAll(string(first.Kind), "_", " "), len(causes))
		if first.Kind == MissingVideo && len(causes) == r.Videos && r.Videos > 3*few {
			causes = append(causes[:few], "and all the others")
		}
		fmt.Fprintf(w, "  %s\n  Remedy: %s\n", strings.Join(causes, "\n  "), oneLine(first.Remedy))
	}
}
