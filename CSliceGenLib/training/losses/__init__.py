"""The perceptual loss on tensor-train features (Kim, Lee and Choe, ICCV Workshops 2019)."""
