package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"framewise/internal/durable"
	"framewise/report/page"
	"framewise/report/table"
	"framewise/run"
)

type reportCmd struct {
	Dirs        []string `arg:"" name:"dir" help:"Run folders, or an ablation's folder. The first run of a benchmark is its baseline."`
	Out         string   `xor:"output" placeholder:"FILE" help:"A page (.html), or tables (.csv, .md or .tex). The default is report.html."`
	Format      string   `xor:"output" placeholder:"NAME" help:"Print tables instead, as csv, markdown or latex."`
	Table       []string `placeholder:"NAME" help:"The tables to export: all, or some of leaderboard (the default), metrics, differences, shift, breakdown, evidence, time, resources, settings and departures."`
	Published   string   `placeholder:"FILE" help:"More published scores: rows of id, benchmark, source and a column for each metric."`
	NoPublished bool     `help:"Leave out the published scores that come with Framewise."`
	Parser      string   `enum:",careful,official" default:"" placeholder:"NAME" help:"Read all replies by the careful or the official parser. The default is each protocol's own."`
	MaxSize     int      `default:"48" placeholder:"MB" help:"Keep the page within this size (${default}), by leaving out pictures and the middles of long texts."`
}

func (*reportCmd) Help() string {
	return `Reads only the run folders. The page opens offline, with a leaderboard, charts and a browser of the questions.

Examples:

	framewise report runs/16-frames runs/64-frames --out frames.html
	framewise report runs/ablation --table leaderboard,differences --out results.tex`
}

// maxReportSize, in MB, is past what a browser opens.
const maxReportSize = 4000

// format returns that of the tables to export, or nil for the page.
func (c *reportCmd) format() (*table.Format, error) {
	extension, formats := strings.ToLower(filepath.Ext(c.Out)), table.Formats()
	at := slices.IndexFunc(formats, func(f table.Format) bool {
		return extension == f.Extension || strings.EqualFold(c.Format, f.Name) || "."+c.Format == f.Extension
	})
	unknown := slices.IndexFunc(c.Table, func(name string) bool { return name != "all" && !slices.Contains(page.Kinds(), name) })
	switch {
	case unknown >= 0:
		return nil, usageErrorf("there is no table %q: choose all, or from %s", c.Table[unknown], strings.Join(page.Kinds(), ", "))
	case c.MaxSize < 1 || c.MaxSize > maxReportSize:
		return nil, usageErrorf("--max-size must be from 1 to %d", maxReportSize)
	case at >= 0:
		return &formats[at], nil
	case c.Format != "":
		return nil, usageErrorf("--format takes csv, markdown or latex")
	case extension != ".html" && extension != ".htm":
		return nil, usageErrorf("--out must end in .html, .csv, .md or .tex")
	case c.Table != nil:
		return nil, usageErrorf("the page has every table: --table goes with --format, or with an --out that ends in .csv, .md or .tex")
	}
	return nil, nil
}

func (c *reportCmd) Run(app *app) error {
	if c.Format == "" {
		c.Out = cmp.Or(c.Out, "report.html")
	}
	format, err := c.format()
	if err != nil {
		return err
	}
	if c.Out != "" {
		if err := refuseForeignFile(c.Out, cmp.Or(format, &table.Format{Opening: page.Opening}).Opening); err != nil {
			return err
		}
	}
	boards, err := c.boards(app)
	if err != nil {
		return err
	}
	write := func(w io.Writer) error {
		if format != nil {
			return c.writeTables(w, boards, format)
		}
		omissions, err := page.WriteHTML(w, boards, c.MaxSize*1e6)
		for _, omission := range omissions {
			app.note(omission)
		}
		return err
	}
	if c.Out == "" {
		return write(app.stdout)
	}
	if err := os.MkdirAll(filepath.Dir(c.Out), 0o777); err != nil {
		return err
	}
	if err := durable.ReplaceFile(c.Out, write); err != nil {
		return err
	}
	info, err := os.Stat(c.Out)
	if err != nil {
		return err
	}
	if app.note(fmt.Sprintf("Wrote %s (%.1f MB).", c.Out, float64(info.Size())/1e6)); format == nil && info.Size() > int64(c.MaxSize)*1e6 {
		app.note("It is over --max-size, since every question and both ends of every reply are always kept.")
	}
	return nil
}

func (c *reportCmd) boards(app *app) ([]*page.Board, error) {
	var published []page.Published
	var err error
	if c.Published != "" {
		if published, err = page.ReadPublished(c.Published); err != nil {
			return nil, err
		}
	}
	if !c.NoPublished {
		published = append(published, page.BuiltInPublished()...)
	}
	dirs, err := run.Expand(c.Dirs)
	if err != nil {
		return nil, err
	}
	runs, err := readRuns(dirs, c.Parser)
	if err != nil {
		return nil, err
	}
	boards, err := page.Boards(runNames(dirs), runs, published)
	if err != nil {
		return nil, err
	}
	for _, line := range page.Unshown(boards, published) {
		app.note(line)
	}
	return boards, nil
}

func (c *reportCmd) writeTables(w io.Writer, boards []*page.Board, format *table.Format) error {
	if c.Table == nil {
		c.Table = []string{"leaderboard"}
	}
	var tables []*table.Table
	for _, board := range boards {
		for _, t := range board.Tables {
			if len(t.Rows) > 0 && (slices.Contains(c.Table, t.Kind) || slices.Contains(c.Table, "all")) {
				tables = append(tables, t)
			}
		}
	}
	if tables == nil {
		return fmt.Errorf("these runs have nothing for the table %s", strings.Join(c.Table, " or "))
	}
	_, err := io.WriteString(w, format.Write(tables))
	return err
}

// refuseForeignFile lets only an earlier report, or an empty file, be replaced.
func refuseForeignFile(path, opening string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		start, err := io.ReadAll(io.LimitReader(file, int64(len(opening))))
		if err != nil || len(start) == 0 || string(start) == opening {
			return err
		}
	}
	return fmt.Errorf("%s exists, and is not a report that Framewise wrote: remove it, or choose another --out", path)
}
