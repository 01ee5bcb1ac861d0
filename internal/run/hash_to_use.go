package run

import (
	"ringsync/internal/content/digest"
	"ringsync/internal/request"
)

// hashToUse is decided once, for all destinations and machines. Only a manifest needs a hash that other programs know.
func hashToUse(req *request.Request) digest.Algorithm {
	if req.Op == request.Hash || req.Op == request.VerifyManifest || req.Write.Manifest != "" || !req.Hash.IsKnown() {
		return req.Hash
	}
	return digest.Comparison
}
