package main

import (
	"strings"
	"testing"

	"github.com/sandlot/sandlot/internal/module/moduletest"
)

func TestMain(m *testing.M) { moduletest.Main(m, main) }

func TestLive(t *testing.T) { moduletest.Run(t, moduletest.Live(t, "daytona")) }

func TestAClassNeedsToBeKnownAndToHaveItsSnapshot(t *testing.T) {
	for want, o := range map[string]options{`not "windows"`: {Class: "windows"}, "needs a snapshot": {Class: vm}} {
		if _, err := describe(o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v", o, err)
		}
	}
}
