"""What every layer needs: errors, decoding, safe writes, progress and settings."""
