package vercel

import "testing"

func TestTheOfficialSDKWorks(t *testing.T) {
	s := New(t)
	s.Inject(Create, RateLimit)
	s.TestSDK(t, "@vercel/sandbox", "testdata/sdk.test.js", s.Env()...)
}
