#pragma once

void launch_smooth(float* values);
