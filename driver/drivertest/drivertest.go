// Package drivertest is the suite that every driver passes, with the real guest inside.
//
// A capability that a driver declares is tested; one that it doesn't must be refused. The image
// needs a POSIX shell and the usual tools. A case that touches anything but its own processes and
// folders runs only if the driver declares Shield.
package drivertest

import (
	"context"
	"testing"

	"github.com/sandlot/sandlot/driver"
)

// tester is what a case needs of testing.T, so that Check can stand in for that.
type tester interface {
	Context() context.Context
	Cleanup(func())
	TempDir() string
	Helper()
	Errorf(format string, args ...any)
	Error(args ...any)
	Fatalf(format string, args ...any)
	Fatal(args ...any)
	Skip(args ...any)
}

type testCase struct {
	name string
	run  func(tester, driver.Driver)
}

// cases returns the suite. reopen returns another driver for the same installation.
func cases(reopen func(tester) driver.Driver) []testCase {
	return []testCase{
		{"RunsACommandAsTheUser", runsACommandAsTheUser},
		{"FileCallsHaveTheUsersRights", fileCallsHaveTheUsersRights},
		{"ATerminalsProcessCanBeListedAndStopped", aTerminalsProcessCanBeListedAndStopped},
		{"OnlyTheVolumeSurvivesAnInstance", onlyTheVolumeSurvivesAnInstance},
		{"RemovingAVolumeErasesIt", removingAVolumeErasesIt},
		{"DestroyIsConfirmedAndRepeatable", destroyIsConfirmedAndRepeatable},
		{"StartReplacesAnInterruptedStart", startReplacesAnInterruptedStart},
		{"ALaterEpochEvictsAnEarlierOne", aLaterEpochEvictsAnEarlierOne},
		{"ARetriedStartRunsOnce", aRetriedStartRunsOnce},
		{"StopEndsTheWholeTreeAndNoOther", stopEndsTheWholeTreeAndNoOther},
		{"PauseHoldsWorkAndDeadlines", pauseHoldsWorkAndDeadlines},
		{"ASuspendedBoxCarriesOn", aSuspendedBoxCarriesOn},
		{"DrainEndsEverything", drainEndsEverything},
		{"SandboxesAreApart", sandboxesAreApart},
		{"TheWorkloadCannotHarmTheGuest", theWorkloadCannotHarmTheGuest},
		{"MemoryLimit", memoryLimit},
		{"PIDLimit", pidLimit},
		{"CPULimit", cpuLimit},
		{"DiskLimit", diskLimit},
		{"Root", root},
		{"HostMounts", hostMounts},
		{"AForkStandsAlone", aForkStandsAlone},
		{"ACloneReplacesAVolume", aCloneReplacesAVolume},
		{"AStoppedSandboxCanBeCheckpointed", aStoppedSandboxCanBeCheckpointed},
		{"AnExportCanBeImported", anExportCanBeImported},
		{"ALayerHoldsTheRootsChanges", aLayerHoldsTheRootsChanges},
		{"Images", images},
		{"Persistence", persistence},
		{"Hardening", hardening},
		// Last, since a successor may take over what only one driver can have, such as a mount.
		{"AnotherDriverAdoptsAnInstance", func(t tester, d driver.Driver) { anotherDriverAdoptsAnInstance(t, d, reopen(t)) }},
	}
}

// Run runs the suite. Each call of open returns a new driver for the same installation, as a
// server gets after a restart.
func Run(t *testing.T, open func(*testing.T) driver.Driver) { RunExcept(t, open, nil) }

// RunExcept is Run without some cases, each named with what the driver's documentation says instead.
func RunExcept(t *testing.T, open func(*testing.T) driver.Driver, except map[string]string) {
	d := open(t)
	for _, c := range cases(func(t tester) driver.Driver { return open(t.(*testing.T)) }) {
		t.Run(c.name, func(t *testing.T) {
			if why := except[c.name]; why != "" {
				t.Skip(why)
			}
			c.run(t, d)
		})
	}
}
