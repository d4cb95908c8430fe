package local_test

import (
	"os"
	"path/filepath"
	"testing"

	"framewise/internal/testmodel"
	"framewise/models"
	"framewise/models/local"
)

func TestTheConfigurationGivesTheWeightsSize(t *testing.T) {
	gpu := []local.Device{{GPU: true, Bytes: 80 << 30}}
	for _, family := range testmodel.Families() {
		o := models.Options{Dir: t.TempDir()}
		if err := testmodel.Write(o.Dir, family); err != nil {
			t.Fatal(err)
		}
		whole, err := local.NewSurvey(o, gpu, true)
		if err != nil {
			t.Fatal(err)
		}
		if err := os.Remove(filepath.Join(o.Dir, "model.safetensors")); err != nil {
			t.Fatal(err)
		}
		bare, err := local.NewSurvey(o, gpu, false)
		if err != nil {
			t.Fatal(err)
		}
		if bare.WeightBytes != whole.WeightBytes || bare.WeightBytes == 0 || bare.CacheTokens() != whole.CacheTokens() {
			t.Errorf("%s: %d bytes from the configuration, and %d with the weights", family, bare.WeightBytes, whole.WeightBytes)
		}
	}
}

func TestFoldedAttentionRepeatsTheDecodersMatricesOnTheCPUAlone(t *testing.T) {
	dir := fullSize(t, "Qwen3-VL-8B-Instruct")
	// From the published configuration, in f32.
	const layers, width, keyWidth, inner, vocabulary = 36, 4096, 1024, 12288, 151936
	const matrices = 4 * width * (layers*(2*width+2*keyWidth+3*inner) + vocabulary)
	for gpu, want := range map[bool]int{false: matrices, true: 0} {
		weigh := func(attention string) int {
			s, err := local.NewSurvey(models.Options{Dir: dir, DecodeAttention: attention}, []local.Device{{GPU: gpu, Bytes: 100 << 30}}, true)
			if err != nil {
				t.Fatal(err)
			}
			return s.WeightBytes
		}
		if more := weigh("folded") - weigh("plain"); more != want {
			t.Errorf("GPU %v: folded takes %d bytes more, want %d", gpu, more, want)
		}
	}
}
