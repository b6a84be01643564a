"""The bundle among MONAI's tools: release zips, validation, exports, and a studies folder for MONAI Label."""
