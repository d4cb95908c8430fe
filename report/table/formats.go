package table

import (
	"encoding/csv"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"framewise/report"
)

// Format is a way to write tables.
type Format struct {
	Name, Extension string
	// Opening is how its files start, by which they can be told from other people's.
	Opening string
	Write   func(tables []*Table) string
}

const (
	markdownOpening = "<!-- Written by framewise report. -->\n"
	latexOpening    = "% Written by framewise report. Needs \\usepackage{booktabs}.\n"
)

// Formats lists them all.
func Formats() []Format {
	return []Format{{"CSV", ".csv", "benchmark,table,", asCSV}, {"Markdown", ".md", markdownOpening, asMarkdown}, {"LaTeX", ".tex", latexOpening, asLaTeX}}
}

func oneLine(text string) string { return report.Printable(strings.Join(strings.Fields(text), " ")) }

// asCSV joins the tables under one header, in which a score takes three columns.
func asCSV(tables []*Table) string {
	header := []string{"benchmark", "table"}
	var lines []map[string]string
	for _, t := range tables {
		for _, row := range t.Rows {
			line := map[string]string{"benchmark": inert(t.Benchmark), "table": t.Kind}
			if line["part"] = inert(t.Part); t.Part != "" && !slices.Contains(header, "part") {
				header = slices.Insert(header, 2, "part")
			}
			for i, column := range t.Columns {
				for part, text := range row.Cells[i].fields(column.Type) {
					name := inert(column.Name) + []string{"", " low", " high"}[part]
					if line[name] = text; !slices.Contains(header, name) {
						header = append(header, name)
					}
				}
			}
			lines = append(lines, line)
		}
	}
	records := [][]string{header}
	for _, line := range lines {
		record := make([]string, len(header))
		for i, name := range header {
			record[i] = line[name]
		}
		records = append(records, record)
	}
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(records) // a Builder cannot fail
	return text.String()
}

func (c Cell) fields(of Type) []string {
	fields := []string{inert(c.Text)}
	if of == Score || of == Difference {
		fields = append(fields, "", "")
	}
	if c.Value != nil {
		for i, number := range append([]float64{*c.Value}, c.Interval...) {
			fields[i] = strconv.FormatFloat(number, 'g', 10, 64)
		}
	}
	return fields
}

// formulaStart also matches after a semicolon, where spreadsheets in some languages start a new cell.
var formulaStart = regexp.MustCompile(`(^|;)([\s"]*[=+\-@＝＋－＠])`)

// inert keeps a spreadsheet from taking text for a formula.
func inert(text string) string { return formulaStart.ReplaceAllString(oneLine(text), "$1'$2") }

// Shown gives a number as tables print it, and its interval's ends if it has any.
func (c Cell) Shown(of Type) (parts []string) {
	if c.Value == nil {
		return nil
	}
	if of == PValue {
		return []string{report.FormatP(c.Value)}
	}
	layout := map[Type]string{Count: "%.0f", Amount: "%.1f", Score: "%.1f", Difference: "%+.1f"}[of]
	for _, number := range append([]float64{*c.Value}, c.Interval...) {
		parts = append(parts, fmt.Sprintf(layout, number))
	}
	return parts
}

func (t *Table) caption() string {
	if t.Part != "" {
		return fmt.Sprintf("%s: %s (%s)", t.Benchmark, t.Title, t.Part)
	}
	return t.Benchmark + ": " + t.Title
}

// lines gives the header and the rows, with text escaped and numbers marked up.
func (t *Table) lines(escape, number func(string) string) (lines [][]string) {
	var header []string
	for _, column := range t.Columns {
		header = append(header, escape(column.Name))
	}
	for _, row := range t.Rows {
		line := make([]string, len(row.Cells))
		for i, cell := range row.Cells {
			switch parts := cell.Shown(t.Columns[i].Type); len(parts) {
			case 0:
				line[i] = escape(cell.Text)
			case 1:
				line[i] = number(parts[0])
			default:
				line[i] = fmt.Sprintf("%s [%s, %s]", number(parts[0]), number(parts[1]), number(parts[2]))
			}
		}
		lines = append(lines, line)
	}
	return slices.Insert(lines, 0, header)
}

func (t *Table) alignments(left, right string) (marks []string) {
	for _, column := range t.Columns {
		marks = append(marks, map[bool]string{true: left, false: right}[column.Type == Text])
	}
	return marks
}

// markup also matches what would make a bare address a link.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$#]|://")

func escapeMarkdown(text string) string {
	return strings.ReplaceAll(markup.ReplaceAllString(oneLine(text), `\$0`), "www.", `www\.`)
}

func asMarkdown(tables []*Table) string {
	text := []string{markdownOpening}
	for _, t := range tables {
		text = append(text, fmt.Sprintf("### %s\n", escapeMarkdown(t.caption())))
		for _, line := range slices.Insert(t.lines(escapeMarkdown, escapeMarkdown), 1, t.alignments("---", "---:")) {
			text = append(text, "| "+strings.Join(line, " | ")+" |")
		}
		text = append(text, "")
		for _, note := range t.Notes {
			text = append(text, escapeMarkdown(note)+"\n")
		}
	}
	return strings.Join(text, "\n")
}

// Brackets and stars are wrapped, since at the start of a row they would belong to the line break before it.
var latexEscapes = strings.NewReplacer(`\`, `\textbackslash{}`, "{", `\{`, "}", `\}`, "$", `\$`, "&", `\&`, "#", `\#`, "%", `\%`, "_", `\_`,
	"^", `\textasciicircum{}`, "~", `\textasciitilde{}`, "<", `\textless{}`, ">", `\textgreater{}`, "|", `\textbar{}`, "[", "{[}", "]", "{]}", "*", "{*}", "--", "-{}-")

func escapeLaTeX(text string) string { return latexEscapes.Replace(oneLine(text)) }

func asLaTeX(tables []*Table) string {
	text := []string{latexOpening}
	for _, t := range tables {
		caption := strings.Join(append([]string{t.caption() + "."}, t.Notes...), " ")
		text = append(text, `\begin{table}`, `\centering\small`, `\caption{`+escapeLaTeX(caption)+"}",
			`\begin{tabular}{`+strings.Join(t.alignments("l", "r"), "")+"}", `\toprule`)
		for i, line := range t.lines(escapeLaTeX, func(number string) string { return "$" + number + "$" }) {
			if text = append(text, strings.Join(line, " & ")+` \\`); i == 0 {
				text = append(text, `\midrule`)
			}
		}
		text = append(text, `\bottomrule`, `\end{tabular}`, `\end{table}`, "")
	}
	return strings.Join(text, "\n")
}
