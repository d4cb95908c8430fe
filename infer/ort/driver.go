package ort

import "github.com/NVIDIA/go-nvml/pkg/nvml"

// DriverVersion returns that of the NVIDIA driver, or "" if none answers.
func DriverVersion() string {
	if nvml.Init() != nvml.SUCCESS {
		return ""
	}
	defer nvml.Shutdown() //nolint:errcheck // nothing was opened
	version, _ := nvml.SystemGetDriverVersion()
	return version
}
