package gosampler

import (
	"debug/buildinfo"
	"go/version"
	"io/fs"
	"math"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/hpcimb/hpcimb/internal/numlist"
)

// mostSlots bounds what a mistyped GOMAXPROCS can cost.
const mostSlots = 4096

// maxProcs works out GOMAXPROCS as a process's runtime does when it starts.
func maxProcs(pid int, build *buildinfo.BuildInfo) int {
	root, proc := os.DirFS("/"), "proc/"+strconv.Itoa(pid)
	if readText(root, proc+"/environ") == "" { // it has ended, and most likely had our settings
		proc = "proc/self"
	}
	return min(maxProcsIn(root, proc, build), mostSlots)
}

func maxProcsIn(root fs.FS, proc string, build *buildinfo.BuildInfo) int {
	environment := strings.Split(readText(root, proc+"/environ"), "\x00")
	if n, err := strconv.ParseInt(after(environment, "GOMAXPROCS="), 10, 32); err == nil && n > 0 {
		return int(n)
	}
	cpus := runtime.NumCPU()
	if allowed, err := numlist.Parse(after(strings.Split(readText(root, proc+"/status"), "\n"),
		"Cpus_allowed_list:\t")); err == nil {
		cpus = 0
		for _, r := range allowed {
			cpus += r.Last - r.First + 1
		}
		// The list may hold CPUs that are not online.
		if online := strings.Count(readText(root, "proc/stat"), "\ncpu"); online > 0 {
			cpus = min(cpus, online)
		}
	}
	if limit := cpuLimit(root, proc); limit > 0 && heedsLimit(build, after(environment, "GODEBUG=")) {
		cpus = min(cpus, int(max(math.Ceil(limit), 2)))
	}
	return max(cpus, 1)
}

// heedsLimit reports whether a runtime looks at its control group. The last setting wins.
func heedsLimit(build *buildinfo.BuildInfo, godebug string) bool {
	for _, s := range build.Settings {
		if s.Key == "DefaultGODEBUG" {
			godebug = s.Value + "," + godebug
		}
	}
	settings := strings.Split(godebug, ",")
	slices.Reverse(settings)
	release, _, _ := strings.Cut(build.GoVersion, " ")
	return version.Compare(release, "go1.25") >= 0 && after(settings, "containermaxprocs=") != "0"
}

// cpuLimit returns how many CPUs' worth of time a process's own control group may use, or 0.
func cpuLimit(root fs.FS, proc string) float64 {
	group, kind := "", "cgroup2"
	for line := range strings.Lines(readText(root, proc+"/cgroup")) {
		parts := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(parts) == 3 && hasCPU(parts[1]) {
			group, kind = parts[2], "cgroup"
		} else if len(parts) == 3 && parts[0] == "0" && group == "" {
			group = parts[2]
		}
	}
	for line := range strings.Lines(readText(root, proc+"/mountinfo")) {
		left, right, _ := strings.Cut(line, " - ")
		mount, system := strings.Fields(left), strings.Fields(right)
		if len(mount) < 5 || len(system) < 3 || system[0] != kind || kind == "cgroup" && !hasCPU(system[2]) {
			continue
		}
		below, ok := strings.CutPrefix(group+"/", strings.TrimSuffix(mount[3], "/")+"/")
		if !ok {
			continue
		}
		read := func(name string) string { return readText(root, path.Join(".", mount[4], below, name)) + " " }
		limit := strings.Fields(read("cpu.max") + read("cpu.cfs_quota_us") + read("cpu.cfs_period_us"))
		if len(limit) == 2 {
			quota, _ := strconv.ParseFloat(limit[0], 64) // "max" and -1 mean none
			period, _ := strconv.ParseFloat(limit[1], 64)
			return max(quota, 0) / max(period, 1)
		}
	}
	return 0
}

func hasCPU(controllers string) bool { return slices.Contains(strings.Split(controllers, ","), "cpu") }

func readText(root fs.FS, name string) string {
	data, _ := fs.ReadFile(root, name) // what cannot be read sets no limit
	return string(data)
}

// after returns the rest of the first item that has a prefix.
func after(items []string, prefix string) string {
	for _, item := range items {
		if rest, ok := strings.CutPrefix(item, prefix); ok {
			return rest
		}
	}
	return ""
}
