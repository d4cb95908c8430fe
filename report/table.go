package report

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"framewise/run"
)

// Printable replaces the characters that would command a terminal. Line ends and tabs stay.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r", ""))
}

// cell fits text into one cell of a table.
func cell(text string) string { return Printable(strings.Join(strings.Fields(text), " ")) }

// columns aligns the tab-separated lines that fill writes.
func columns(fill func(w io.Writer)) string {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fill(table)
	table.Flush()
	return text.String()
}

// Settings lists the settings that have a value, under a title. Prompts are too long for it.
func Settings(title string, settings run.Settings) string {
	return columns(func(w io.Writer) {
		fmt.Fprint(w, cell(title))
		for _, name := range slices.Sorted(maps.Keys(settings)) {
			if settings[name] != "" && !strings.HasPrefix(name, promptPrefix) {
				fmt.Fprintf(w, "\n  %s\t%s", cell(name), cell(settings[name]))
			}
		}
	})
}

// Plan describes the work that a dry run found.
func Plan(p run.Plan) string {
	return columns(func(w io.Writer) {
		fmt.Fprintln(w, "Dry run: nothing was asked or written.")
		fmt.Fprintf(w, "requests\t%d\t(answered already: %d)\n", p.Requests, p.Answered)
		fmt.Fprintf(w, "videos\t%d\t\n", p.Videos)
		fmt.Fprintf(w, "images\t%d\tat most %d in a request\n", p.Images, p.MostImages)
		fmt.Fprintf(w, "output tokens\t%d\tat most\n", p.MaxTokens)
	})
}

// Table is the closing table: scores, what qualifies them, failures, and where the time went.
func (s *Summary) Table() string {
	return sections(s.writeScores, s.writeTags, s.writeEvidence, s.writeShift, s.writeCounts, s.writeDepartures, s.writeFailures, s.writeDisagreements, s.writeUsage)
}

// sections aligns what each writer gives, and puts an empty line between them.
func sections(writers ...func(io.Writer)) string {
	var texts []string
	for _, write := range writers {
		if text := columns(write); text != "" {
			texts = append(texts, trailingSpaces.ReplaceAllString(text, "\n"))
		}
	}
	return strings.Join(texts, "\n")
}

var trailingSpaces = regexp.MustCompile(` +\n`)

func (s *Summary) writeUsage(w io.Writer) {
	if len(s.Usage) == 0 {
		return
	}
	u := TotalUsage(s.Usage)
	m := u.Model
	row := func(stage string, d time.Duration, detail string, args ...any) {
		fmt.Fprintln(w, strings.TrimSpace(fmt.Sprintf("%s\t%8.1f s\t%s", stage, d.Seconds(), fmt.Sprintf(detail, args...))))
	}
	fmt.Fprintf(w, "Time on %s", cell(u.Device))
	if len(s.Usage) > 1 {
		fmt.Fprintf(w, ", over %d starts", len(s.Usage))
	}
	if m.Devices > 1 {
		fmt.Fprintf(w, "; the model's stages are summed over %d devices", m.Devices)
	}
	fmt.Fprintln(w)
	row("checking videos", u.Checking, "")
	if m.Served == nil {
		row("loading the model", u.Loading, "")
	}
	row("answering", u.Answering, "%d answers, %.2f/s", u.Answers, perSecond(u.Answers, u.Answering))
	if m.Served == nil {
		row("- vision", m.Vision, "%d pictures, %.1f/s", m.Pictures, perSecond(m.Pictures, m.Vision))
		row("- prefill", m.Prefill, "%d tokens, %.0f/s", m.PrefillTokens, perSecond(m.PrefillTokens, m.Prefill))
		row("- decode", m.Decode, "%d tokens, %.0f/s", m.OutputTokens, perSecond(m.OutputTokens, m.Decode))
	}
	row("- starved of frames", m.Starved, "")
	row("sampling frames", u.Sampling, "over all threads, beside the model")
	if served := m.Served; served != nil {
		fmt.Fprintf(w, "Requests: %d sent, %d rate-limited. Tokens: %d prompt (%d cached), %d output (%d reasoning).\n",
			served.Requests, served.Throttled, served.PromptTokens, served.CachedTokens, m.OutputTokens, served.ReasoningTokens)
		if len(served.Unreachable) > 0 {
			fmt.Fprintf(w, "Could not be reached: %s.\n", cell(strings.Join(served.Unreachable, ", ")))
		}
	}
	fmt.Fprintf(w, "Peak memory %s", gigabytes(u.PeakMemory))
	if m.GPU != nil {
		fmt.Fprintf(w, "; GPU memory %s; GPU busy %.0f%%", gigabytes(m.GPU.PeakMemory), 100*m.GPU.BusyShare)
	}
	if m.Yields > 0 {
		fmt.Fprintf(w, "; a full cache made work start over %d times", m.Yields)
	}
	fmt.Fprintln(w, ".")
}
