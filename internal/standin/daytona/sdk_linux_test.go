package daytona

import "testing"

func TestTheOfficialSDKWorks(t *testing.T) {
	s := New(t)
	s.Inject(Create, RateLimit)
	s.TestSDK(t, "@daytonaio/sdk", "testdata/sdk.test.js", s.Env()...)
}
