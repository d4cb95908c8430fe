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
