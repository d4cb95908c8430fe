package bench

import (
	"os"
	"path/filepath"
	"testing"

	"framewise/internal/testenv"
	"framewise/media"
	"framewise/models"
)

// The counts are those that each benchmark's authors give, or that other tools find in the same files.
func TestPublishedAnnotations(t *testing.T) {
	for name, want := range map[string]map[string]int{
		"vrbench":      {"questions": 13, "videos": 2, "steps": 33},
		"charades-sta": {"questions": 3720, "videos": 1334},
		"longvideobench": {
			"questions": 1337, "videos": 753, "duration_group=15": 189, "duration_group=60": 172, "duration_group=600": 412, "duration_group=3600": 564,
			"five options": 984, "shifted": 250, "question_category": 17,
		},
		"daily-omni":     {"questions": 1197, "videos": 684, "duration=30s": 647, "duration=60s": 550, "type=Event Sequence": 306, "type=Comparative": 131, "video_category": 15},
		"omnivideobench": {"questions": 1000, "videos": 628, "audio_type=Speech": 762, "audio_type=Sound": 147, "audio_type=Music": 91, "question_type": 13, "video_type": 8},
	} {
		p, _ := Choose(name, nil)
		items, err := p.Load(testenv.Shared(t, "annotations", name))
		if err != nil {
			t.Error(err)
			continue
		}
		got := map[string]int{"questions": len(items), "videos": len(ByVideo(items))}
		for _, item := range items {
			got["steps"] += len(item.Steps)
			got["five options"] += len(item.Options) / 5
			got["shifted"] += int(oneIf(item.SubtitleStart != 0))
			for tag, value := range item.Tags {
				if got[tag+"="+value]++; got[tag+"="+value] == 1 {
					got[tag]++
				}
			}
		}
		for count, n := range want {
			if got[count] != n {
				t.Errorf("%s has %d for %s, want %d", name, got[count], count, n)
			}
		}
	}
}

// Whatever loads must also prompt, score and export.
func FuzzAnnotations(f *testing.F) {
	f.Add("id;video;question;a;b;answer;start;end\n1;v;Why?;x;y;B;;\n2;v;When?;;;;1;2")
	f.Add("V 1 2##sits")
	f.Add(`{"video_id":"v","mcq":{"qa1":{"question":"?","options":{"A":"x","B":"y"},"answer":"A","reasoning_process":"So."}},"mcq_result":{"qa1":["A"]}}`)
	f.Add(`[{"vid":4,"fps":1,"width":9,"height":9,"question":"?","temporal_question":"?","spatial_question":"?","spatial_question_2":"?","bboxes":[{"1_2":{"xmax":4}}],"answer_spatial":{"1":[1,2,3,4]}}]`)
	f.Add(`{"question_id":"q","video_id":"v","video_path":"v.mp4","track":"VL","task":"TG","reference_image":"r","question":{"text":"?","text_image":"?"},"ground_truth":{"start_time":1,"end_time":2},"setting":"text"}`)
	f.Add(`{"id":"k","video_path":"k.mp4","question":"?","candidates":["x","y"],"correct_choice":1,"doc_id":0,"filtered_resps":[["B"]],"target":"B"}`)
	f.Add(`{"vid":4,"fps":1,"width":9,"height":9,"question":"?","temporal_question":"?","spatial_question":"?","spatial_question_2":"?"}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		path := filepath.Join(dir, "rows.txt")
		for _, file := range []string{path, filepath.Join(dir, "videos.jsonl")} {
			_ = os.WriteFile(file, []byte(content), 0o600)
		}
		for _, name := range append(Names(), "") {
			p, _ := Choose(name, nil)
			items, err := p.Load(path)
			if err != nil {
				continue
			}
			templates, _, _ := p.Templates(items, "")
			for i := range items {
				items[i].Image, items[i].Subtitles = "", "" // made-up paths are not to be opened
				p.NewPrompter(templates, path, "").Request(&items[i], models.Part{Clip: &media.Clip{}}, models.Info{}, &Attachments{})
			}
			replies, _ := p.ReadPredictions(path, items)
			outcomes := make([]Outcome, len(items))
			for i := range items {
				outcomes[i] = Outcome{Item: &items[i], Reply: replies[items[i].ID]}
				p.Grade(&outcomes[i])
			}
			p.Export(outcomes)
			p.Measure(outcomes, false, func(_ *Item, measure string, value float64) {
				if !(0 <= value && value <= 1) {
					t.Fatalf("%s: %s is %v", name, measure, value)
				}
			})
		}
	})
}
