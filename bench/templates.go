package bench

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"framewise/internal/fspath"
	"framewise/internal/rows"
)

//go:embed prompts
var promptFiles embed.FS

const (
	builtIn    = "built-in"
	likelihood = "likelihood"
)

var (
	placeholder = regexp.MustCompile(`\{[a-z_]+\}`)
	// A paragraph is left out if one of its optional placeholders is empty, unless it has an essential one.
	optional  = []string{"{frames}", "{duration}", "{summary}", "{subtitles}", "{steps}"}
	essential = []string{"{question}", "{options}", "{response}", "{answer}"}
	forModels = []string{"{question}", "{options}", "{frames}", "{duration}", "{summary}", "{subtitles}", "{start}", "{end}", "{times}", "{count}", "{boxes}", "{width}", "{height}", "{timing}", "{unit}"}
	forJudges = []string{"{question}", "{response}", "{answer}", "{steps}", "{summary}"}
)

// Templates are prompts' wordings, by name.
type Templates map[string]string

func isForJudge(name string) bool { return strings.HasPrefix(name, "judge") }

// covers reports whether a file's name, such as tg, stands for a template's, such as tg.text.
func covers(file, name string) bool { return file == name || strings.HasPrefix(name, file+".") }

func (p *Protocol) templateOf(item *Item) string {
	if item.Task == Choice && p.Settings["answer"] == likelihood && p.name == vrbench.name {
		return "letter" // its own prompt asks for steps first
	}
	return cmp.Or(item.Prompt, string(item.Task))
}

// Templates returns the wordings that the items need, for the model and for a judge. A user's file or
// folder, if given, replaces the built-in ones.
func (p *Protocol) Templates(items []Item, custom string) (model, judge Templates, err error) {
	model, judge = Templates{}, Templates{}
	for i := range items {
		model[p.templateOf(&items[i])] = ""
		if rubric := p.Rubric(&items[i]); rubric != nil {
			judge[rubric.Name] = ""
		}
	}
	ours := Templates{}
	for _, dir := range []string{"prompts/shared", path.Join("prompts", p.name)} {
		files, _ := fs.Glob(promptFiles, dir+"/*.txt") // the pattern is valid
		for _, file := range files {
			text, _ := promptFiles.ReadFile(file)
			ours[fspath.Stem(file)] = strings.TrimSpace(string(text))
		}
	}
	theirs, err := readTemplates(custom, model, ours)
	if err != nil {
		return nil, nil, err
	}
	for _, templates := range []Templates{model, judge} {
		for name := range templates {
			if templates[name] = ours[name]; !isForJudge(name) {
				templates[name] = p.withTiming(name, ours[name])
			}
			for _, file := range slices.Sorted(maps.Keys(theirs)) { // the more exact name comes later
				if covers(file, name) {
					templates[name] = theirs[file]
				}
			}
		}
	}
	p.Settings["prompts"] = builtIn
	for name, text := range model {
		model[name] = p.tellTiming(text)
		if p.Settings["prompt."+name] = model[name]; model[name] != p.tellTiming(p.withTiming(name, ours[name])) {
			p.Settings["prompts"] = "custom"
		}
	}
	return model, judge, nil
}

func readTemplates(custom string, needed, known Templates) (Templates, error) {
	files := map[string]string{}
	switch names := slices.Sorted(maps.Keys(needed)); {
	case custom == "":
		return nil, nil
	case fspath.IsFolder(custom):
		entries, err := os.ReadDir(custom)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if strings.EqualFold(filepath.Ext(entry.Name()), ".txt") && entry.Name()[0] != '.' {
				files[strings.ToLower(fspath.Stem(entry.Name()))] = filepath.Join(custom, entry.Name())
			}
		}
		if len(files) == 0 {
			return nil, fmt.Errorf("%s holds no prompts, such as %s.txt", custom, names[0])
		}
	default:
		task, _, _ := strings.Cut(names[0], ".")
		if slices.ContainsFunc(names, func(name string) bool { return !covers(task, name) }) {
			return nil, fmt.Errorf("one prompt cannot serve several tasks: give --prompt a folder with any of %s.txt", strings.Join(names, ".txt, "))
		}
		files[task] = custom
	}
	templates, names := Templates{}, slices.Sorted(maps.Keys(known))
	for name, file := range files {
		if !slices.ContainsFunc(names, func(other string) bool { return covers(name, other) }) {
			return nil, fmt.Errorf("%s names no prompt: choose from %s", file, strings.Join(names, ", "))
		}
		text, err := rows.ReadText(file)
		if err != nil {
			return nil, err
		}
		templates[name] = strings.TrimSuffix(string(text), "\n")
		if err := checkTemplate(name, templates[name], known); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
	}
	return templates, nil
}

func checkTemplate(name, text string, known Templates) error {
	allowed, needed := forModels, []string{"{question}"}
	if isForJudge(name) {
		allowed, needed = forJudges, []string{"{response}"}
	}
	for other, ours := range known {
		if covers(name, other) && strings.Contains(ours, "{options}") {
			needed = append(needed, "{options}")
		}
	}
	for _, found := range placeholder.FindAllString(text, -1) {
		if !slices.Contains(allowed, found) {
			return fmt.Errorf("unknown placeholder %s: choose from %s", found, strings.Join(allowed, " "))
		}
	}
	for _, name := range needed {
		if !strings.Contains(text, name) {
			return fmt.Errorf("the prompt lacks %s", name)
		}
	}
	return nil
}

// fill replaces placeholders in one pass, so that a value that spells one stays as it is.
func fill(template string, values map[string]string) string {
	paragraphs := slices.DeleteFunc(strings.Split(template, "\n\n"), func(paragraph string) bool {
		return slices.ContainsFunc(optional, func(name string) bool { return values[name] == "" && strings.Contains(paragraph, name) }) &&
			!slices.ContainsFunc(essential, func(name string) bool { return strings.Contains(paragraph, name) })
	})
	return placeholder.ReplaceAllStringFunc(strings.Join(paragraphs, "\n\n"), func(name string) string { return values[name] })
}
