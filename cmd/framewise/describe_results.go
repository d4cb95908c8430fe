package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"framewise/describe"
	"framewise/report"
)

// describeResults prints each video's text as it comes, or all as JSON at the end.
type describeResults struct {
	app                  *app
	json, folder, headed bool
	values               map[string]any // by the video's name
	failed               []failedVideo
}

type failedVideo struct {
	Video string `json:"video"`
	Error string `json:"error"`
}

func (r *describeResults) add(video describe.Video, text string, value any) {
	if r.json {
		r.values[video.Name] = value
		return
	}
	if r.headed {
		text = fmt.Sprintf("== %s\n%s\n", video.Name, text)
	}
	fmt.Fprint(r.app.stdout, report.Printable(text))
}

func (r *describeResults) fail(video describe.Video, err error) {
	if r.failed = append(r.failed, failedVideo{video.Name, err.Error()}); r.folder {
		r.app.note("Failed: " + err.Error())
	}
}

func (r *describeResults) end(total int) (err error) {
	values := []any{}
	for _, name := range slices.Sorted(maps.Keys(r.values)) {
		values = append(values, r.values[name])
	}
	switch {
	case !r.folder && len(r.failed) > 0:
		return errors.New(r.failed[0].Error)
	case r.json && r.folder:
		err = r.app.printJSON(map[string]any{"videos": values, "failed": r.failed})
	case r.json:
		err = r.app.printJSON(values[0])
	}
	if err == nil && len(r.failed) > 0 {
		return statusError{fmt.Errorf("%d of %d videos failed", len(r.failed), total), exitSomeFailed}
	}
	return err
}
