package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"framewise/bench"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `make install sets this up. Otherwise, source the output from the shell's start-up file.

Example:

  framewise completion fish > ~/.config/fish/completions/framewise.fish`
}

// The scripts know nothing of the commands: at each Tab they ask the program.
var completionScripts = map[string]string{
	"bash": `_framewise() {
	local word
	COMPREPLY=()
	while IFS= read -r word; do
		if [[ $word != :files ]]; then
			COMPREPLY+=("$word")
		elif ((${#COMPREPLY[@]})); then
			compopt -o filenames
			mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
		else
			compopt -o default
		fi
	done < <("${1/#\~/$HOME}" candidates "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -F _framewise framewise
`,
	"zsh": `#compdef framewise
_framewise() {
	local -a found=(${(f)"$(${~words[1]} candidates "${(@)words[2,CURRENT]}" 2>/dev/null)"})
	compadd -- ${found:#:files}
	if [[ $found[-1] == :files ]]; then
		compset -P '--*='
		_files
	fi
	(( compstate[nmatches] ))
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _framewise; else compdef _framewise framewise; fi
`,
	"fish": `function __framewise_candidates
	set -l words (commandline -opc)
	set -l current (commandline -ct)
	set -l found ($words[1] candidates $words[2..] "$current" 2>/dev/null)
	string match -v :files -- $found
	if contains -- :files $found
		complete -C "__framewise_files $current"
	end
end
complete -c framewise -f -a '(__framewise_candidates)'
`,
}

func (c *completionCmd) Run(app *app) error {
	_, err := fmt.Fprint(app.stdout, completionScripts[c.Shell])
	return err
}

// candidatesCmd prints what the last of the words could become, and then anyFile if a path would also do.
type candidatesCmd struct {
	Words []string `arg:""`
}

const anyFile = ":files"

func (c *candidatesCmd) Run(app *app, parsed *kong.Context) error {
	// bash makes three words of --flag=value, where the others leave one.
	last := len(c.Words) - 1
	before := slices.DeleteFunc(slices.Clone(c.Words[:last]), func(word string) bool { return word == "=" })
	current, lead := strings.TrimPrefix(c.Words[last], "="), ""
	if flag, value, joined := strings.Cut(current, "="); joined && strings.HasPrefix(flag, "--") {
		before, current, lead = append(before, flag), value, flag+"="
	}
	var lines strings.Builder
	for _, word := range candidates(parsed.Model.Node, before, strings.HasPrefix(current, "-")) {
		if word == anyFile {
			fmt.Fprintln(&lines, word)
		} else if strings.HasPrefix(word, current) {
			fmt.Fprintln(&lines, lead+word)
		}
	}
	_, err := fmt.Fprint(app.stdout, lines.String())
	return err
}

func candidates(node *kong.Node, before []string, wantsFlag bool) (words []string) {
	var awaiting *kong.Flag
	arguments := 0
	for _, word := range before {
		child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word })
		flag := slices.IndexFunc(node.Flags, func(f *kong.Flag) bool { return "--"+f.Name == word && !f.IsBool() })
		switch {
		case awaiting != nil:
			awaiting = nil
		case flag >= 0:
			awaiting = node.Flags[flag]
		case child >= 0:
			node = node.Children[child]
		case !strings.HasPrefix(word, "-"):
			arguments++
		}
	}
	switch {
	case awaiting != nil:
		return valuesOf(awaiting.Value, awaiting.PlaceHolder)
	case !wantsFlag && len(node.Children) > 0:
		for _, child := range node.Children {
			if !child.Hidden {
				words = append(words, child.Name)
			}
		}
		return words
	case !wantsFlag && arguments < len(node.Positional):
		return valuesOf(node.Positional[arguments], "")
	case !wantsFlag && slices.ContainsFunc(node.Positional, (*kong.Value).IsCumulative):
		return []string{anyFile}
	}
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		if words = append(words, "--"+flag.Name); flag.Tag.Negatable != "" {
			words = append(words, "--no-"+flag.Name)
		}
	}
	return words
}

func valuesOf(value *kong.Value, placeholder string) []string {
	switch {
	case value.Enum != "":
		return slices.DeleteFunc(value.EnumSlice(), func(choice string) bool { return choice == "" })
	case strings.Contains(placeholder, "|"):
		return strings.Split(placeholder, "|")
	case strings.Contains(value.Help, benchmarkList()):
		return append(bench.Names(), anyFile)
	}
	return []string{anyFile}
}
