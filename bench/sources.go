package bench

// Source says where a benchmark's authors publish it.
type Source struct {
	// Repository is its data set on the Hugging Face hub, and Only, if not empty, has the beginnings of the paths that a run needs.
	Repository string
	Only       []string
	// Elsewhere is for one that is not on the hub.
	Elsewhere string
}

// Sources has one for each built-in benchmark, by name.
func Sources() map[string]Source {
	return map[string]Source{
		vrbench.name:        {Repository: "OpenGVLab/VRBench", Only: []string{"README.md", "VRBench_eval.jsonl", "v001_360p_zips/"}},
		omniCompass.name:    {Repository: "VCLab-PolyU/OmniCompass"},
		videoMME.name:       {Repository: "lmms-lab/Video-MME"},
		longVideoBench.name: {Repository: "longvideobench/LongVideoBench"},
		vStar.name:          {Repository: "V-STaR-Bench/V-STaR"},
		dailyOmni.name:      {Repository: "liarliar/Daily-Omni"},
		omniVideoBench.name: {Repository: "NJU-LINK/OmniVideoBench"},
		// The copy that lmms-eval keeps on the hub has its times rounded to 16 bits.
		charadesSTA.name: {Elsewhere: "charades_sta_test.txt through https://github.com/jiyanggao/TALL, and Charades_v1_480.zip at https://prior.allenai.org/projects/charades"},
	}
}
