package bucket

import (
	"net/http"
	"time"

	"github.com/sandlot/sandlot/internal/sigv4"
)

const headerBodyHash = "X-Amz-Content-Sha256"

// aim turns a request for /BUCKET/KEY into one for the endpoint, signed with AWS Signature
// Version 4 if there are keys. It takes the hash of a body from the request's own header.
func (r Remote) aim(req *http.Request, now time.Time) {
	u := endpoint(r.Bucket)
	u.Path += req.URL.Path
	u.RawQuery = req.URL.RawQuery
	sigv4.Canonicalise(u)
	req.URL, req.Host = u, u.Host
	req.Header.Del("Authorization")
	if r.AccessKeyID == "" {
		return
	}

	if r.SessionToken != "" {
		req.Header.Set("X-Amz-Security-Token", r.SessionToken)
	}
	if req.Header.Get(headerBodyHash) == "" {
		req.Header.Set(headerBodyHash, sigv4.Hash(""))
	}
	sigv4.Signer{AccessKeyID: r.AccessKeyID, SecretAccessKey: r.SecretAccessKey, Region: region(r.Bucket), Service: "s3"}.Sign(req, req.Header.Get(headerBodyHash), now)
}
